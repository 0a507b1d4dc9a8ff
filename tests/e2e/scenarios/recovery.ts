// A server that dies, once and for good.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";

import { processesUnder } from "../processes";
import type { stepsOf } from "../steps";
import { until, type Workbench } from "../workbench";

const BROKEN = `#!/bin/sh
[ "$1" = --version ] && echo wattlens 0.1.0 && exit
echo started >> "$0.starts"
echo "ImportError: no islpy" >&2
exit 1
`;

export async function recovery(step: ReturnType<typeof stepsOf>, vscode: Workbench): Promise<void> {
  const { page, scratch } = vscode;
  const servers = () => processesUnder(`XDG_DATA_HOME=${scratch}`, "serve");
  const languageStatus = async (text: RegExp) => {
    await page.locator("[id='status.languageStatus']").click();
    const row = page.locator(".hover-language-status", { hasText: text });
    await row.waitFor();
    return row;
  };

  await step(
    "a killed server comes back by itself, with the unsaved text",
    async () => {
      const killed = servers();
      assert.notDeepEqual(killed, []);
      for (const id of killed) process.kill(Number(id), "SIGKILL");
      await until(() => servers().some((id) => !killed.includes(id)));
      await vscode.line(/float acc/).click();
      await page.keyboard.press("End");
      await page.keyboard.insertText("\nfor (int k = 0; k < w; k++) acc += in[k];");
      await vscode.line(/k\+\+\) *reduction/).waitFor();
      await vscode.line(/y < h - RADIUS; y\+\+\) *dependent/).waitFor();
      await languageStatus(/wattlens.*running.*Restart server/);
      await page.keyboard.press("Escape");
      assert.equal(await vscode.notification(/server|connection/i).count(), 0);
    },
    process.platform !== "linux" && "it is for Linux",
  );

  await step("one that keeps dying, named by a path with ~, ends in one message with a remedy", async () => {
    const program = path.join(scratch, "broken wattlens");
    const starts = async () => (await readFile(`${program}.starts`, "utf8")).trim().split("\n").length;
    await writeFile(program, BROKEN, { mode: 0o755 });
    await vscode.command("Notifications: Clear All Notifications");
    await vscode.configure({ "wattlens.serverPath": `~/${path.relative(homedir(), program)}` });
    await vscode.notification(/stopped 4 times.*ImportError: no islpy.*clear that setting/).waitFor();
    await vscode.picture("server-keeps-dying");
    assert.equal(await starts(), 4);
    assert.equal(await page.locator(".notification-toast").count(), 1);
    assert.equal(await vscode.lens(/./).count(), 0);

    await (await languageStatus(/wattlens.*stopped/)).getByText("Restart server").click();
    await until(async () => (await starts()) === 8);
  });
}

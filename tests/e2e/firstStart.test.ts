// A new user's first minutes: install the VSIX and then Python, open a folder from a stranger, read it,
// change it, and take the walkthrough.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { findPython } from "../../extension/src/python";
import { plant } from "./planted";
import { addRows } from "./rows";
import { limitedMode } from "./scenarios/limitedMode";
import { recovery } from "./scenarios/recovery";
import { walkthrough } from "./scenarios/walkthrough";
import { stepsOf } from "./steps";
import { ROOT, skip, Workbench } from "./workbench";

const FILE = "image_filter.c";
const STORE = "out[y * w + x] = acc;";
const INSTALL_TIMEOUT_MS = 480_000;

test("first start", { skip }, async (t) => {
  const step = stepsOf(t);
  const vscode = await Workbench.open(t, {
    file: FILE,
    untrusted: true,
    prepare: plant,
    // Compiling all of the packages' modules would take longer than installing them.
    environment: { PIP_COMPILE: "false" },
  });
  const { keyboard } = vscode.page;
  const source = (await readFile(path.join(vscode.folder, FILE), "utf8")).split("\n");
  const lineOf = (text: string) => source.findIndex((line) => line.includes(text)) + 1;
  const blurProblem = vscode.problem(new RegExp(`Offload.*offload-candidate.*Ln ${lineOf("for (")},`));
  const python3 = path.join(vscode.programs, "python3");
  const offload =
    /^⚡ Offload: ~[\d.]+× less energy \([\d.]+–[\d.]+×\) on Orin Nano.* · effort .* · estimated/;

  await step("without Python it says what to do", async () => {
    await vscode
      .notification(/needs Python 3\.10 or newer, and found none on PATH\. Install Python/)
      .getByRole("button", { name: "Show Logs" })
      .click();
    await vscode.output(/needs Python/).waitFor();
  });

  await step("with too old a Python it says which it found", async () => {
    await writeFile(python3, "#!/bin/sh\necho version 3 8\n", { mode: 0o755 });
    await vscode.line(/#include/).click();
    await vscode.status(/wattlens/).click();
    await vscode.notification(/found only Python 3\.8 on PATH\. Install Python/).waitFor();
    await rm(python3);
  });

  await step("makes a private environment, with a progress bar", async () => {
    const python = execFileSync(await findPython(""), ["-c", "import sys; print(sys.executable)"]);
    await symlink(python.toString().trim(), python3);
    await vscode.reply(/found only Python 3\.8/, "Try Again");
    const settingUp = vscode.notification(/Setting up wattlens/);
    await settingUp.getByRole("progressbar").waitFor();
    await settingUp.waitFor({ state: "hidden", timeout: INSTALL_TIMEOUT_MS });
    await vscode.status(/Orin Nano/).waitFor();
    assert.equal((await readdir(path.join(vscode.storage, "environments"))).length, 1);
  });

  await limitedMode(step, vscode);

  await step("shows the lens, the hints and the Problems entry", async () => {
    await vscode.lens(offload).waitFor();
    await vscode.line(/y < h - RADIUS; y\+\+\) *parallel/).waitFor();
    await vscode.line(/dx\+\+\) *reduction on acc/).waitFor();
    await vscode.command("View: Toggle Problems");
    await blurProblem.waitFor();
    if (process.env.WATTLENS_SCREENSHOT)
      await pose(vscode, lineOf("void blur"), process.env.WATTLENS_SCREENSHOT);
  });

  await step("a click on the lens shows the breakdown", async () => {
    await vscode.lens(offload).click();
    await vscode.hover(/CPU baseline.* ms.* mJ.*model-labelled/s).waitFor();
    await vscode.page.screenshot({ path: path.join(ROOT, "build/screenshots/hover.png") });
    await keyboard.press("Escape");
  });

  await step("another device changes the lens", async () => {
    await vscode.status(/Orin Nano/).click();
    await vscode.pick("Jetson AGX Orin");
    await vscode.lens(/^⚡ Offload: .* on AGX Orin/).waitFor();
    await vscode.status(/AGX Orin/).waitFor();
  });

  await step("typing a loop-carried dependence changes the lens", async () => {
    await vscode.goToLine(lineOf(STORE));
    await keyboard.press("End");
    await keyboard.press("ArrowLeft");
    // Each pixel now needs the ones above it and to its left, so neither loop is parallel.
    await keyboard.type(" + out[y * w + x - 1] + out[y * w + x - w]", { delay: 20 });
    await vscode.line(/y < h - RADIUS; y\+\+\) *dependent/).waitFor();
    await vscode.lens(/^Sequential: .*\bout\b/).waitFor();
    await blurProblem.waitFor({ state: "hidden" });
  });

  await step("training asks before it installs its packages, and takes no for an answer", async () => {
    await addRows(vscode.folder, "cuda");
    await vscode.command("wattlens: Retrain the models");
    const question = vscode.page.locator(".monaco-dialog-box", {
      hasText: /PyTorch.*Install them.*gigabytes/s,
    });
    await question.waitFor();
    await vscode.picture("training-install");
    await question.getByRole("button", { name: "Cancel" }).click();
    await question.waitFor({ state: "hidden" });
    assert.equal(await vscode.notification(/Installing|Training on/).count(), 0);
  });

  await recovery(step, vscode);

  await step("a wrong server path is named", async () => {
    await vscode.configure({ "wattlens.serverPath": "/no/such/wattlens" });
    await vscode.notification(/wattlens\.serverPath is "\/no\/such\/wattlens", which does not run/).waitFor();
    await vscode.configure({});
  });

  await walkthrough(step, vscode);
});

/** The picture for the README. */
async function pose(vscode: Workbench, topLine: number, file: string): Promise<void> {
  const { page } = vscode;
  await page.setViewportSize({ width: 1320, height: 1200 });
  await vscode.command("View: Toggle Primary Side Bar Visibility");
  await vscode.goToLine(topLine - 1);
  for (let line = 2; line < topLine; line++) await page.keyboard.press("Control+ArrowDown");
  await page.mouse.move(0, 0);
  await page.waitForTimeout(2000); // for the scroll bars to fade
  await page.screenshot({ path: path.resolve(ROOT, file) });
}

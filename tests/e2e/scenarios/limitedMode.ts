// In the workspace that `plant` made, everything that needs no trust works, and none of its files runs.

import assert from "node:assert/strict";

import { thoseThatRan, weed } from "../planted";
import type { stepsOf } from "../steps";
import { until, type Workbench } from "../workbench";

export async function limitedMode(step: ReturnType<typeof stepsOf>, vscode: Workbench): Promise<void> {
  await step("nothing of an untrusted workspace ran during the set-up or the analysis", async () => {
    await vscode.lens(/^⚡ Offload/).waitFor();
    await vscode.notification(/effort\.onnx.*shipped effort model/).waitFor();
    assert.deepEqual(await thoseThatRan(vscode.folder), []);
  });

  await step("nor for a port, a comparison, the tree, or the commands that need trust", async () => {
    await vscode.lens(/^Port to CUDA$/).click();
    await vscode.previewed(/_cuda\.cu/).waitFor();
    await vscode.button(/^Discard$/).click();
    await vscode.lens(/^Profile on Jetson$/).click();
    await vscode.notification(/on a board.*only in a workspace that you trust/).waitFor();
    await vscode.command("wattlens: Profile program");
    await vscode.notification(/Profiling builds.*only in a workspace that you trust/).waitFor();
    await vscode.command("wattlens: Retrain the models");
    await vscode.notification(/Training changes.*only in a workspace that you trust/).waitFor();
    await vscode.command("wattlens: Compare devices");
    await vscode.pick("Shortest time");
    await vscode
      .webview()
      .getByRole("heading", { name: /by time/ })
      .waitFor();
    await vscode.command("Focus on Offload candidates View");
    await vscode.page.getByRole("treeitem", { name: /^\d\. blur, / }).waitFor();
    await vscode.picture("limited-mode");
    await vscode.command("View: Show Explorer");
    assert.deepEqual(await thoseThatRan(vscode.folder), []);
  });

  await step("once it is trusted, the program that it names does run", async () => {
    await vscode.trust();
    await vscode.begin("image_filter.c");
    await vscode.command("wattlens: Check the board");
    await until(async () => (await thoseThatRan(vscode.folder)).includes("run"));
    await vscode.notification(/Checking local/).waitFor({ state: "hidden" });

    // Without the planted -O0, the gain changes.
    const gain = async () => /~\S+/.exec(await vscode.lens(/^⚡ Offload/).innerText())?.[0];
    const before = await gain();
    await weed(vscode.folder);
    await until(async () => (await gain()) !== before);
    await vscode.command("Notifications: Clear All Notifications");
  });
}

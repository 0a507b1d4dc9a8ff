// The walkthrough, button by button, in the window that it opens.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import path from "node:path";

import type { stepsOf } from "../steps";
import { ROOT, until, type Workbench, writeFiles } from "../workbench";

export async function walkthrough(step: ReturnType<typeof stepsOf>, first: Workbench): Promise<void> {
  const copy = path.join(first.storage, "wattlens-example");
  const read = (folder: string, name: string) => readFile(path.join(folder, name), "utf8");
  let vscode = first;
  const take = async (title: string, button: RegExp) => {
    await vscode.page.locator(".getting-started-step .step-title", { hasText: title }).click();
    await vscode.page.locator(".getting-started-step.expanded .monaco-button", { hasText: button }).click();
  };
  const ticks = () => vscode.page.locator(".getting-started-step .codicon.complete").count();

  await step("the walkthrough opens a copy of the examples, and goes on beside it", async () => {
    await writeFiles(copy, { "heat_solver.c": "// an edit from last time\n" });
    await first.command("wattlens: Get started");
    vscode = await first.newWindow(() => first.button(/^Open the example$/).click());
    await vscode.lens(/^⚡ Offload: .* on Orin Nano/).waitFor();
    await vscode.button(/^Show the breakdown$/).waitFor();
    assert.equal(await ticks(), 1);
    assert.equal(await read(copy, "image_filter.c"), await read(ROOT, "examples/image_filter.c"));
    assert.equal(await read(copy, "heat_solver.c"), "// an edit from last time\n");
  });

  await step("each of its steps does what it says", async () => {
    await take("Read a lens", /breakdown/);
    await vscode.hover(/CPU baseline/).waitFor();
    await vscode.picture("walkthrough-lens");

    await take("Change a loop", /dependence/);
    await vscode.status(/13 selected/).waitFor();
    await vscode.line(/i = 1; i < n; i\+\+\) *dependent/).waitFor();
    await vscode.page.keyboard.type("1");
    await vscode.line(/i = 1; i < n; i\+\+\) *parallel/).waitFor();

    await take("Select your device", /device/);
    await vscode.choice(/Jetson/).waitFor();
    await vscode.pick("Jetson Xavier NX");
    await vscode.lens(/^⚡ Offload: .* on Xavier NX/).waitFor();
    assert.match(await read(copy, ".vscode/settings.json"), /jetson-xavier-nx/);

    // This window is not trusted; other scenarios profile and measure.
    await take("Check the estimate", /Profile program/);
    await vscode.notification(/Profiling builds.*trust/).waitFor();
    await vscode.command("Notifications: Clear All Notifications");

    await take("Port a loop", /CUDA/);
    await vscode.previewed(/blur_cuda\.cu/).waitFor();
    await vscode.button(/^Discard$/).click();
  });

  await step("its last steps lead to the tree and the decision view", async () => {
    await take("Rank the whole project", /candidates/);
    await vscode.page.getByRole("treeitem", { name: /^\d\. blur, / }).waitFor();
    await until(
      async () => (await ticks()) === (await vscode.page.locator(".getting-started-step").count()) - 1,
    );
    await vscode.picture("walkthrough-tree");
    await take("Decide what to port", /decision view/);
    await vscode.webview().locator(".scatterlayer .point").first().waitFor();
    await vscode.picture("walkthrough-decision");
  });
}

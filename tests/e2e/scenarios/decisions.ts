// The tree of candidates and the decision view. Both work in Restricted Mode.

import assert from "node:assert/strict";
import { readFile, rm } from "node:fs/promises";
import path from "node:path";
import type { TestContext } from "node:test";

import { stepsOf } from "../steps";
import { until, type Workbench, writeFiles } from "../workbench";

const loop = (name: string, comment = "") => `void ${name}(int n, float *y) {
    ${comment}
    for (int i = 0; i < n; i++)
        y[i] = expf(y[i]);
}
`;
const HOSTILE = "more/<img src=x> $(zap) [a](b).c";
const files = {
  "more/.gitignore": "made_*\n!made_by_hand.c\n",
  "more/made_by_tool.c": loop("ignored"),
  "more/made_by_hand.c": loop("kept"),
  "more/quiet.c": loop("silenced", "// wattlens: ignore"),
  "more/vendor/a.c": loop("vendored"),
  "more/binary.c": "\0",
  [HOSTILE]: loop("hostile"),
};
const SLOW = {
  "more/slow/slow.c": Array.from({ length: 5000 }, (_, index) => loop(`slow${index}`)).join(""),
};
const THEMES = { light: "Light Modern", contrast: "Default High Contrast", dark: "Dark Modern" };

export async function decisions(t: TestContext, vscode: Workbench): Promise<void> {
  const step = stepsOf(t);
  await vscode.begin("image_filter.c", { ...files, ...SLOW });
  const settingsFile = path.join(vscode.folder, ".vscode/settings.json");
  const sidebar = vscode.page.locator(".part.sidebar");
  const item = (name: string) => sidebar.getByRole("treeitem", { name: new RegExp(`^\\d+\\. ${name},`) });
  const hasRead = () => sidebar.getByText(/^\d+ candidates in/).waitFor();
  const view = vscode.webview();
  const details = view.getByRole("complementary");
  const headline = details.locator(".headline");

  await step("the search can be stopped, and started again", async () => {
    await vscode.command("Focus on Offload candidates View");
    await sidebar.getByRole("button", { name: "Stop searching for candidates" }).click();
    await sidebar.getByText(/^Stopped after/).waitFor();
    await rm(path.join(vscode.folder, "more/slow/slow.c"));
    await sidebar.getByRole("button", { name: "Search for candidates again" }).click();
    await hasRead();
  });

  await step("the tree ranks the workspace, without what is ignored or silenced", async () => {
    await sidebar
      .getByRole("treeitem", { name: /^1\. nearest, nearest_points\.cu:14, Offload: ~/ })
      .waitFor();
    await sidebar.getByRole("treeitem", { name: "1 file could not be analysed" }).waitFor();
    const counts = ["kept", "vendored", "ignored", "silenced"].map((name) => item(name).count());
    assert.deepEqual(await Promise.all(counts), [1, 1, 0, 0]);
    assert.ok((await item("hostile").textContent())?.includes(path.basename(HOSTILE)));
  });

  await step("a click opens the loop, and a save updates the tree", async () => {
    await item("kept").click();
    await vscode.status(/Ln 3, Col 5/).waitFor();
    await vscode.line(/void kept/).click();
    await vscode.page.keyboard.press("ArrowDown");
    await vscode.page.keyboard.insertText("// wattlens: ignore");
    await vscode.page.keyboard.press("ControlOrMeta+s");
    await item("kept").waitFor({ state: "detached" });
  });

  await step("it follows exclude patterns and ignore files", async () => {
    await writeFiles(vscode.folder, {
      ".vscode/settings.json": JSON.stringify({ "search.exclude": { "**/vendor": true } }),
      "more/.gitignore": "",
    });
    await item("vendored").waitFor({ state: "detached" });
    await item("ignored").waitFor();
  });

  await step("a file that takes too long is named, and the search ends", async () => {
    await hasRead();
    await writeFiles(vscode.folder, { ...SLOW, ".vscode/settings.json": '{"wattlens.timeoutMs": 800}' });
    await sidebar.getByRole("treeitem", { name: /^\d+ files could not be analysed/ }).click();
    await sidebar.getByRole("treeitem", { name: /slow\.c.*longer than wattlens\.timeoutMs/ }).waitFor();
    await hasRead();
    await rm(path.join(vscode.folder, "more/slow/slow.c"));
    await writeFiles(vscode.folder, { ".vscode/settings.json": "{}" });
    await sidebar.getByRole("treeitem", { name: "1 file could not be analysed" }).waitFor();
    await hasRead();
  });

  await step("the view shows the chosen loop with the lens's figure", async () => {
    await vscode.begin("image_filter.c");
    // First, since VS Code drops a planned request for lenses when the editor loses the focus.
    const lens = (await vscode.lens(/Offload: .* w=1920/).textContent())?.replace(/\s/g, " ");
    await vscode.rowAction(item("blur"), "Show in the decision view");
    await details.getByRole("heading", { name: /^\d+\. blur$/ }).waitFor();
    await details.getByText("break-even", { exact: true }).waitFor();
    await details.getByRole("row", { name: /^H100/ }).waitFor();
    assert.ok(lens?.includes(`Offload: ${await headline.textContent()} ·`), lens);
    await view.getByRole("option").getByText(`${HOSTILE}:3`).waitFor();
    assert.equal(await view.locator("img").count(), 0);
  });

  await step("the figures follow an edited size, and a mistyped one is explained", async () => {
    const type = async (name: string, text: string) => {
      await details.getByRole("textbox", { name, exact: true }).fill(text);
      await vscode.page.keyboard.press("Enter");
    };
    await type("h", "many");
    await details.getByText(/h: 'many' is not a size/).waitFor();
    await type("h", "2*4");
    await type("w", "8");
    await headline.getByText(/more energy/).waitFor();
    await view.getByText("at your sizes").waitFor();
  });

  await step("kept sizes reach the settings and the tree, with one that was only typed", async () => {
    await details.getByRole("textbox", { name: "w", exact: true }).fill("9");
    await details.getByRole("button", { name: "Keep in Settings" }).click();
    await item("blur").waitFor({ state: "detached" });
    const saved = JSON.parse(await readFile(settingsFile, "utf8")) as Record<string, unknown>;
    assert.deepEqual(saved["wattlens.sizes"], { w: 9, h: 8 });
  });

  await step("a deleted folder leaves the tree and the view", async () => {
    await rm(path.join(vscode.folder, "more"), { recursive: true });
    await writeFiles(vscode.folder, { ".vscode/settings.json": "{}" });
    await item("hostile").waitFor({ state: "detached" });
    await item("blur").waitFor();
    await hasRead();
    await view.getByRole("option", { name: /hostile/ }).waitFor({ state: "detached" });
  });

  await step("the plot and the list work by keyboard, and Enter opens the loop", async () => {
    await view.getByRole("listbox").press("Home");
    await details.getByRole("heading", { name: "1. nearest" }).waitFor();
    await view.getByRole("application").press("ArrowLeft");
    await details.getByRole("heading", { name: "2. demodulate" }).waitFor();
    await vscode.page.keyboard.press("Enter");
    await vscode.line(/demodulate\(/).waitFor();
    await vscode.status(/Ln 15, Col 5/).waitFor();
  });

  await step("it follows the theme", async () => {
    const ink = () => view.locator(".overview .xtick text").first().getAttribute("style");
    await details.getByRole("textbox", { name: "input.size()" }).waitFor();
    await vscode.picture("decisions-beside");
    await vscode.page.getByRole("tab", { name: /^Decision view/ }).click();
    await vscode.command("View: Close Editors in Other Groups");
    for (const [name, theme] of Object.entries(THEMES)) {
      const before = await ink();
      await writeFiles(vscode.folder, {
        ".vscode/settings.json": JSON.stringify({ "workbench.colorTheme": theme }),
      });
      await until(async () => (await ink()) !== before);
      await vscode.picture(`decisions-${name}`);
    }
  });

  await vscode.command("View: Close All Editors");
  await vscode.command("View: Toggle Primary Side Bar Visibility");
  await rm(path.dirname(settingsFile), { recursive: true });
}

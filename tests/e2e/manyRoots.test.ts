// A workspace of several folders, each with its own ignore file.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { ROOT, skip, Workbench, writeFiles } from "./workbench";

const loop = (name: string) =>
  `void ${name}(int n, float *y) {\n    for (int i = 0; i < n; i++)\n        y[i] = expf(y[i]);\n}\n`;
const workspace = (...folders: string[]) => ({
  "both.code-workspace": JSON.stringify({ folders: folders.map((folder) => ({ path: folder })) }),
});

test("the tree covers each folder of a workspace", { skip }, async (t) => {
  const settings = { "wattlens.serverPath": path.join(ROOT, ".venv/bin/wattlens") };
  const vscode = await Workbench.open(t, { file: "image_filter.c", settings });
  await writeFiles(vscode.scratch, {
    ...workspace("camera", "radio"),
    "camera/.gitignore": "made.c\n",
    "camera/main.c": loop("expose"),
    "camera/made.c": loop("ignored"),
    "radio/made.c": loop("receive"),
  });
  const query = new URLSearchParams({ workspace: path.join(vscode.scratch, "both.code-workspace") });
  await vscode.page.goto(`${new URL(vscode.page.url()).origin}/?${query.toString()}`);
  await vscode.page.getByRole("tab", { name: /Offload candidates/ }).click();

  const sidebar = vscode.page.locator(".part.sidebar");
  const item = (name: RegExp) => sidebar.getByRole("treeitem", { name });
  await sidebar.getByText(/^2 candidates in/).waitFor();
  await item(/expose, camera\/main\.c:2/).waitFor();
  await item(/receive, radio\/made\.c:2/).waitFor();

  await writeFiles(vscode.scratch, workspace("camera", "examples"));
  await item(/blur, examples\/image_filter\.c/).waitFor();
  assert.equal(await item(/receive|ignored/).count(), 0);
});

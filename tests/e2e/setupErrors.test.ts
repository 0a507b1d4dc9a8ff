import { test } from "node:test";

import { skip, Workbench } from "./workbench";

const FILE = { file: "empty.c", files: { "empty.c": "int main(void) {}\n" } };

test("without Python it says what to do", { skip }, async (t) => {
  const vscode = await Workbench.open(t, { ...FILE, searchPath: "/no/such/folder" });
  const message = vscode.notification(/needs Python 3\.10 or newer, and found none on PATH\. Install Python/);
  await message.getByRole("button", { name: "Show Logs" }).click();
  await vscode.page.locator(".output-view .view-line", { hasText: /needs\sPython/ }).waitFor();
});

test("a wrong server path is named", { skip }, async (t) => {
  const vscode = await Workbench.open(t, {
    ...FILE,
    settings: { "wattlens.serverPath": "/no/such/wattlens" },
  });
  await vscode.notification(/wattlens\.serverPath is "\/no\/such\/wattlens", which does not run/).waitFor();
});

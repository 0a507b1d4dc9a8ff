// Tuning a loop: the action, the page, the previewed edit, and the lens afterwards.

import path from "node:path";
import type { TestContext } from "node:test";

import { stepsOf } from "../steps";
import { ROOT, type Workbench } from "../workbench";

// The walk down the columns is several times slower than any variant, so there is a gain on a busy machine too.
const SOURCE = `// wattlens: n=512
void multiply(int n, const float *a, const float *b, float *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[k * n + i] * b[k * n + j];
}
void gather(int n, const int *at, float *c) {
    for (int i = 0; i < n; i++) c[at[i]] += 1;
}
`;

export async function tuning(t: TestContext, vscode: Workbench): Promise<void> {
  const step = stepsOf(t);
  const settings = { "wattlens.serverPath": path.join(ROOT, ".venv/bin/wattlens") };
  await vscode.trust();
  await vscode.configure({ ...settings, "wattlens.tune.options": ["--trials=2", "--threads=1"] });
  t.after(() => vscode.configure(settings));
  await vscode.begin("to tune/multiply.c", {
    "to tune/multiply.c": SOURCE,
    "to tune/wattlens.toml": '[target]\nhost = "local"\n',
  });

  await step("a loop that is not static is refused, with its construct selected", async () => {
    await vscode.lens(/ estimated/).waitFor();
    await vscode.goToLine(9);
    await vscode.command("wattlens: Tune loop for energy");
    await vscode.notification(/cannot be tuned.*at\[i\].*is read from an array/).waitFor();
    await vscode.status(/Ln 9, Col \d+ \(5 selected\)/).waitFor();
  });

  await step("the action searches, plots the trials and previews the winner", async () => {
    await vscode.goToLine(3);
    await vscode.chooseAction(/Tune loop for energy/);
    await vscode.previewed(/multiply\.c/).waitFor({ timeout: 120_000 });
    await vscode.picture("tuning-preview");
    await vscode.button(/^Apply$/).click();
    await vscode.line(/wattlens: tuned \w+ speedup=/).waitFor();
    await vscode
      .webview()
      .getByText(/time stands in for energy/)
      .waitFor();
    await vscode.webview().locator(".chart circle").first().waitFor();
    await vscode.picture("tuning-page");
  });

  await step("the lens then sets the GPU against the tuned loop", async () => {
    await vscode.page.keyboard.press("Control+End");
    await vscode.lens(/^Tuned: [\d.]+× as fast · against that, the GPU takes /).waitFor();
    await vscode.command("File: Save All Files");
  });
}

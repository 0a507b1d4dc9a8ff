// Diagnostics, which VS Code pulls: their refresh, the links on their codes, and the comment that silences them.

import { writeFile } from "node:fs/promises";
import path from "node:path";
import type { TestContext } from "node:test";

import { stepsOf } from "../steps";
import type { Workbench } from "../workbench";

const files = {
  "reach.h": "#define REACH 0\n",
  "race.c": `#include "reach.h"
void race(int n, float *y) {
#pragma omp parallel for
    for (int i = 1; i < n; i++)
        y[i] = 2 * y[i - REACH];
}
void pairs(int n, float *restrict y, const float *restrict x) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) y[i] += expf(x[i] * x[j]);
}
`,
};

export async function diagnostics(t: TestContext, vscode: Workbench): Promise<void> {
  const step = stepsOf(t);
  const race = vscode.problem(/has an OpenMP pragma/);
  await vscode.begin("race.c", files);

  await step("a header changed on disk refreshes the Problems panel", async () => {
    await vscode.command("Problems: Focus on Problems View");
    await vscode.problem(/Offload: /).waitFor();
    await writeFile(path.join(vscode.folder, "reach.h"), "#define REACH (1)\n");
    await race.waitFor();
  });

  await step("a click on a code puts the cursor on its entry", async () => {
    await race.getByText("openmp-race").click();
    const entry = vscode.line(/^### openmp-race/);
    await entry.waitFor();
    await vscode.picture("code-entry");
    await vscode.page.keyboard.press("Shift+End");
    await vscode.status(new RegExp(`\\(${"### openmp-race".length} selected`)).waitFor();
    await vscode.command("View: Close Editor");
  });

  await step("the quick fix silences one loop", async () => {
    await vscode.goToLine(4);
    await vscode.chooseAction(/Silence this loop/);
    await race.waitFor({ state: "hidden" });
    await vscode.lens(/^Sequential/).waitFor({ state: "hidden" });
    await vscode.problem(/Offload: /).waitFor();
  });

  await step("closing the file clears them", async () => {
    await vscode.command("View: Revert and Close Editor");
    await vscode.problem(/Offload: /).waitFor({ state: "hidden" });
    await vscode.command("View: Toggle Panel Visibility");
  });
}

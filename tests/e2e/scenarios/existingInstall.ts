// The server of the checkout's own environment, named by wattlens.serverPath.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import path from "node:path";
import type { TestContext } from "node:test";

import { stepsOf } from "../steps";
import type { Workbench } from "../workbench";

const files = {
  "lag.h": "#define LAG 0\n",
  "shift.c": `#include "lag.h"
void shift(int n, float *y) {
    for (int i = 1; i < n; i++)
        y[i] = 2 * y[i - LAG];
}
`,
  "total.cl": `__kernel void total(__global const float *x, __global float *out, int n) {
    float4 sum = 0;
    for (int i = 0; i < n; i++)
        out[i] = x[i];
}
`,
};

export async function existingInstall(t: TestContext, vscode: Workbench): Promise<void> {
  const step = stepsOf(t);
  await vscode.begin("shift.c", files);

  await step("is used in place of a private environment", async () => {
    await vscode.line(/i\+\+\) *parallel/).waitFor();
    assert.equal(existsSync(path.join(vscode.storage, "environments")), false);
  });

  await step("a header changed on disk refreshes the lens and the hint", async () => {
    await writeFile(path.join(vscode.folder, "lag.h"), "#define LAG (1)\n");
    await vscode.line(/i\+\+\) *dependent/).waitFor();
    await vscode.lens(/^Sequential/).waitFor();
  });

  await step("the hover's links lead to the accesses", async () => {
    await vscode.lens(/^Sequential/).click();
    await vscode
      .hover(/dependent/)
      .getByText("line 4:20")
      .click();
    await vscode.status(/Ln 4, Col 20/).waitFor();
  });

  await step("it restarts on command", async () => {
    await vscode.command("wattlens: Restart server");
    await vscode.status(/wattlens/).waitFor();
    await vscode.status(/Orin Nano/).waitFor();
    await vscode.lens(/^Sequential/).waitFor();
  });

  await step("OpenCL is a language, coloured and analysed", async () => {
    await vscode.openFile("total.cl");
    await vscode.status(/OpenCL C/).waitFor();
    await vscode.line(/i\+\+\) *parallel/).waitFor();
    // Unknown words have the class mtk1. `void` is coloured by C's grammar, the others by ours.
    for (const word of ["void", "__kernel", "float4"]) {
      await vscode.page.locator(".view-line span > span:not(.mtk1)", { hasText: word }).first().waitFor();
    }
  });
}

// Porting an example's loop: preview, apply, build, undo.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import type { TestContext } from "node:test";
import { isDeepStrictEqual, promisify } from "node:util";

import { stepsOf } from "../steps";
import { findProgram, until, type Workbench } from "../workbench";

const FILE = "image_filter.c";
const withoutNvcc = process.env.CI !== "true" && !findProgram(["nvcc"]) && "nvcc is not on PATH";

export async function porting(t: TestContext, vscode: Workbench): Promise<void> {
  const step = stepsOf(t);
  await vscode.begin(FILE);
  const { folder, page } = vscode;
  const read = (name: string) => readFile(path.join(folder, name), "utf8");
  const original = await read(FILE);
  const goTo = async (text: string) =>
    vscode.goToLine((await read(FILE)).split("\n").findIndex((line) => line.includes(text)) + 1);
  const before = await readdir(folder);
  const newFiles = async () => (await readdir(folder)).filter((name) => !before.includes(name)).sort();

  await step("the lens opens a preview, and discarding that changes nothing", async () => {
    await vscode.lens(/^Port to CUDA$/).waitFor();
    await vscode.picture("port-lens");
    await vscode.lens(/^Port to CUDA$/).click();
    await vscode.previewed(/_cuda\.cu/).waitFor();
    await vscode.picture("port-preview");
    await vscode.button(/^Discard$/).click();
    await vscode.previewed(/_cuda\.cu/).waitFor({ state: "hidden" });
    assert.deepEqual(await newFiles(), []);
    assert.equal(await read(FILE), original);
  });

  await step("applying it writes the files, and shows the notes and the build line", async () => {
    await vscode.lens(/^Port to CUDA$/).click();
    await vscode.previewed(/_cuda\.cu/).waitFor();
    await vscode.button(/^Apply$/).click();
    await vscode.output(/nppiFilter.*nvcc.*Link with/s).waitFor();
    await vscode.lens(/^Ported to CUDA in \w+_cuda\.cu · effort [\d.]+×, \d+ lines$/).waitFor();
    assert.equal((await newFiles()).length, 3);
    assert.match(await read(FILE), /_cuda\(/);
    await vscode.picture("port-applied");
  });

  await step(
    "the files build",
    async () => {
      const kernels = (await newFiles()).filter((name) => name.endsWith(".cu"));
      const program = path.join(folder, "../image_filter");
      await promisify(execFile)("nvcc", ["-arch=sm_87", FILE, ...kernels, "-o", program], { cwd: folder });
      const { stdout } = await promisify(execFile)(program);
      assert.match(stdout, /^total edge strength: \d/);
    },
    withoutNvcc,
  );

  await step("the hover sets the port's size beside the prediction", async () => {
    await vscode.lens(/^Ported to CUDA/).click();
    await vscode.hover(/Counted.*\d lines.*×.*Predicted.*~\d+ lines.*×/s).waitFor();
    await vscode.picture("port-hover");
  });

  await step("one undo takes everything back, even after a look at the kernel", async () => {
    await vscode
      .hover(/Counted/)
      .getByText(/_cuda\.cu$/)
      .click();
    await vscode.line(/#include "\w+_cuda\.h"/).waitFor();
    await vscode.status(/CUDA C\+\+/).waitFor();
    await vscode.command("View: Close Editor");
    await vscode.lens(/^Ported to CUDA/).waitFor();
    await page.keyboard.press("Control+z");
    await until(async () => (await newFiles()).length === 0);
    await page.keyboard.press("Control+s");
    await until(async () => (await read(FILE)) === original);
  });

  await step("the same port can be applied again", async () => {
    await goTo("acc +=");
    await vscode.command("wattlens: Port to CUDA");
    await vscode.previewed(/_cuda\.cu/).waitFor();
    await vscode.button(/^Apply$/).click();
    await vscode.lens(/^Ported to CUDA in .* [1-9]\d* lines$/).waitFor();
    assert.equal((await newFiles()).length, 3);
  });

  await step("so it can after its files were deleted, with one still open", async () => {
    const names = await newFiles();
    const texts = await Promise.all(names.map(read));
    await vscode.openFile(names.find((name) => name.endsWith(".cu")) ?? "");
    await vscode.status(/CUDA C\+\+/).waitFor();
    await vscode.openFile(FILE);
    await vscode.lens(/^Ported to CUDA/).waitFor();
    for (const name of names) await rm(path.join(folder, name));
    await writeFile(path.join(folder, FILE), original);
    await vscode.lens(/^Ported to CUDA/).waitFor({ state: "hidden" });
    await goTo("acc +=");
    await vscode.command("wattlens: Port to CUDA");
    await vscode.previewed(/_cuda\.cu/).waitFor();
    await vscode.button(/^Apply$/).click();
    await vscode.lens(/^Ported to CUDA in .* [1-9]\d* lines$/).waitFor();
    await until(async () => isDeepStrictEqual(await Promise.all(names.map(read)), texts));
  });

  await step("a code action asks before it replaces a file", async () => {
    await writeFile(path.join(folder, "wattlens_openmp.h"), "// mine\n");
    await goTo("y = 1;");
    await vscode.chooseAction(/Offload with OpenMP/);
    const question = vscode.notification(/would replace other text in wattlens_openmp\.h/);
    await question.getByRole("button", { name: "Replace" }).click();
    await vscode.previewed(/_openmp\.c/).waitFor();
    assert.equal(await read("wattlens_openmp.h"), "// mine\n");
    await vscode.button(/^Apply$/).click();
    await vscode.output(/to OpenMP/).waitFor();
    assert.doesNotMatch(await read("wattlens_openmp.h"), /mine/);
    await page.keyboard.press("Control+z");
    await until(async () => (await newFiles()).length === 4);
    await page.locator(".tab.dirty", { hasText: "wattlens_openmp.h" }).waitFor();
    await vscode.command("File: Save All Files");
    await until(async () => (await read("wattlens_openmp.h")) === "// mine\n");
  });

  await step("a refusal gives its reason and its fix", async () => {
    await goTo("values[i] +=");
    await vscode.command("wattlens: Port to OpenCL");
    await vscode
      .notification(/wattlens wrote no port: .*values.*; \w/)
      .getByRole("button", { name: "OK" })
      .hover();
  });
}

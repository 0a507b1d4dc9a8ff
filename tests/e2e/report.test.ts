// `wattlens analyze --format html`, opened from disk in Chromium.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

import { addMeasuredLoops } from "./rows";
import { stepsOf } from "./steps";
import { launchBrowser, PATIENCE_MS, ROOT, until, withoutBrowser, writeFiles } from "./workbench";

const MARKUP = `</script><img src=x onerror="document.title=1"><a href="x">&amp;`;
const HOSTILE = `${MARKUP} é💥.c`;
const files = {
  [HOSTILE]: `void hostile(int constructor, float *y) {
    for (int i = 0; i < constructor; i++) // <!-- ${MARKUP}
        y[i] = expf(y[i]);
}`,
  "binary <b>.c": "\0",
  "none/a.c": '#include "step.h"\nvoid f(int n, float *y) { for (int i = 0; i < n; i++) STEP(y, i); }',
};

test("the offline report", { skip: withoutBrowser }, async (t) => {
  const step = stepsOf(t);
  const folder = await mkdtemp(path.join(tmpdir(), "wattlens-report-"));
  t.after(() => rm(folder, { recursive: true }));
  await cp(path.join(ROOT, "examples/image_filter.c"), path.join(folder, "image_filter.c"));
  const device = await readFile(path.join(ROOT, "models/devices/jetson-orin-nano.toml"), "utf8");
  const named = device.replace(/^((?:short_)?name) = .*/gm, `$1 = '${MARKUP}'`);
  await writeFiles(folder, { ...files, "board.toml": named });

  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, offline: true });
  page.setDefaultTimeout(PATIENCE_MS);
  const complaints: string[] = [];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.isNavigationRequest() || complaints.push(request.url()));
  const open = async (name: string, ...args: string[]) => {
    const command = ["analyze", "--format=html", "--no-cache", ...args];
    const options = { cwd: folder, maxBuffer: Infinity };
    const { stdout } = await promisify(execFile)(path.join(ROOT, ".venv/bin/wattlens"), command, options);
    await writeFile(path.join(folder, name), stdout);
    await page.goto(pathToFileURL(path.join(folder, name)).href);
  };
  const details = page.getByRole("complementary");
  const dots = page.locator(".overview .point");
  const rows = page.getByRole("listbox").getByRole("option");

  await step("plots every candidate, with the first one's details", async () => {
    await open("all.html", ".", "--device=board.toml");
    await details.getByRole("heading", { name: "1. blur" }).waitFor();
    await details.getByText("break-even", { exact: true }).waitFor();
    assert.equal(await rows.count(), 4);
    await until(async () => (await dots.count()) === 4 + 1); // and the ring around the selected one
  });

  await step("a point tells its loop, and a click selects it", async () => {
    const boxes = await Promise.all((await dots.all()).map((dot) => dot.boundingBox()));
    const [top] = boxes.flatMap((box) => box ?? []).sort((a, b) => a.y - b.y);
    assert.ok(top);
    await page.mouse.move(top.x + top.width / 2, top.y + top.height / 2);
    await page.locator(".tip").getByText("2. edges").waitFor();
    await page.mouse.down();
    await page.mouse.up();
    await details.getByRole("heading", { name: "2. edges" }).waitFor();
  });

  await step("dragging zooms in, and a double click zooms out", async () => {
    const ticks = () => page.locator(".overview .ytick").allTextContents();
    const [all, box] = [await ticks(), await page.getByRole("application").boundingBox()];
    assert.ok(box);
    await page.mouse.move(box.x + 100, box.y + 30);
    await page.mouse.down();
    await page.mouse.move(box.x + 400, box.y + 120, { steps: 2 });
    await page.mouse.up();
    await page.getByText(/^Zoomed/).waitFor();
    assert.notDeepEqual(await ticks(), all);
    // Plotly would take a click so soon for the drag's second.
    await page.waitForTimeout(400);
    await page.mouse.dblclick(box.x + 250, box.y + 20);
    await until(async () => (await ticks()).join() === all.join());
  });

  await step("the figures follow a size that is chosen by keyboard", async () => {
    await details.getByRole("combobox").press("Home");
    await details.getByText(/^~[\d.]+× more energy/).waitFor();
    await details.getByText(/the report's own sizes, not the chosen one/).waitFor();
    await details.getByRole("button", { name: "Reset" }).press("Enter");
    await details.getByText(/^~[\d.]+× less energy/).waitFor();
  });

  await step("paths, names and source stay text", async () => {
    await page.getByRole("searchbox").fill("onerror");
    assert.ok((await rows.textContent())?.includes(`${HOSTILE}:2`));
    await details.getByText(`<!-- ${MARKUP}`).waitFor();
    await details.getByRole("rowheader", { name: MARKUP }).waitFor();
    await details.getByRole("combobox", { name: "constructor" }).waitFor();
    await page.getByText("1 file could not be analysed").press("Enter");
    await page.getByText(/^binary <b>\.c: /).waitFor();
    assert.equal(await page.locator("img, a, li b").count(), 0);
    assert.equal(await page.title(), "wattlens: offload candidates");
  });

  await step("the plots follow the colour scheme", async () => {
    const ink = () => page.locator(".overview .xtick text").first().getAttribute("style");
    const light = await ink();
    await page.emulateMedia({ colorScheme: "dark" });
    await until(async () => (await ink()) !== light);
  });

  await step("only an energy that a sensor read is called measured", async () => {
    await mkdir(path.join(folder, "timed"));
    await addMeasuredLoops(path.join(folder, "timed"));
    await open("timed.html", "timed");
    const [measured, modelled] = [/only the dot was measured/, /The dot is the present size/];
    await rows.getByText("energy.c").click();
    await details.getByText(measured).waitFor();
    await details.getByRole("combobox").press("Home");
    await details.getByText(modelled).waitFor();
    await rows.getByText("time.c").click();
    await details.getByText(/Timed on the board/).waitFor();
    await details.getByText(modelled).waitFor();
  });

  await step("without a candidate it says so", async () => {
    await open("none.html", "none");
    await page.getByText("No candidate among 1 loop in 1 file.").waitFor();
    await page.getByText("Headers are missing in 1 file: see -I").waitFor();
    assert.equal(await details.count(), 0);
  });

  await step("it asked for nothing, and its policy refuses what it does not hold", async () => {
    assert.deepEqual(complaints, []);
    await assert.rejects(page.addScriptTag({ content: "document.title = 1" }), /Content Security Policy/);
  });
});

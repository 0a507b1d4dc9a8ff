import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test, type TestContext } from "node:test";

import { checkPlatform, findPython } from "../src/python";

const OLD = "echo 'version 3 8'";
const WITHOUT_VENV = "echo 'version 3 10'; echo \"No module named 'ensurepip'\" >&2; exit 1";
const GOOD = "echo 'version 3 12'";

/** Leaves nothing on PATH but these stand-ins, each a line of shell. */
async function onlyOnPath(t: TestContext, programs: Record<string, string>): Promise<void> {
  const folder = await mkdtemp(path.join(tmpdir(), "wattlens-path-"));
  for (const [name, script] of Object.entries(programs)) {
    await writeFile(path.join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  const before = process.env.PATH;
  process.env.PATH = folder;
  t.after(async () => {
    process.env.PATH = before;
    await rm(folder, { recursive: true });
  });
}

test("passes over Pythons that will not do", async (t) => {
  await onlyOnPath(t, { python3: OLD, "python3.12": WITHOUT_VENV, "python3.10": GOOD });
  assert.equal(await findPython(""), "python3.10");
});

test("names the version when Python is too old", async (t) => {
  await onlyOnPath(t, { python3: OLD });
  await assert.rejects(findPython(""), /needs Python 3\.10 or newer, and found only Python 3\.8 on PATH/);
});

test("names the package when the venv module is missing", async (t) => {
  await onlyOnPath(t, { python3: WITHOUT_VENV });
  await assert.rejects(findPython(""), /sudo apt install python3\.10-venv/);
});

test("does not fall back from the Python that the user chose", async (t) => {
  await onlyOnPath(t, { python3: GOOD });
  await assert.rejects(findPython("/no/such/python"), /found none at "\/no\/such\/python"/);
});

test("sends Windows users to WSL", () => {
  assert.throws(() => {
    checkPlatform("win32");
  }, /Reopen Folder in WSL/);
});

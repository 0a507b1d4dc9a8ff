import assert from "node:assert/strict";
import { chmod, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test, type TestContext } from "node:test";

import { checkPlatform, findPython, newestMinor } from "../src/python";
import { NeedsWslError } from "../src/setupError";
import { awayFrom } from "../src/surroundings";
import { folderWith } from "./folders";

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

test("takes a Python that is too new for the wheels only if there is no other", async (t) => {
  await onlyOnPath(t, { python3: "echo 'version 3 99'", "python3.11": GOOD });
  assert.equal(await findPython(""), "python3.11");
  assert.equal(await findPython("python3"), "python3");
});

test("older Macs have wheels for fewer Pythons", () => {
  const newest = newestMinor("linux", "arm64", "5.10.120-tegra");
  assert.equal(newestMinor("darwin", "arm64", "23.0.0"), newest);
  assert.ok(newestMinor("darwin", "arm64", "22.6.0") < newest);
  assert.ok(newestMinor("darwin", "x64", "24.1.0") < newest);
});

test("finds a Python whose folder is on PATH with a ~", async (t) => {
  const home = folderWith(t, { "my bin/python3": `#!/bin/sh\n${GOOD}\n` });
  await chmod(path.join(home, "my bin/python3"), 0o755);
  const surroundings = awayFrom([], { PATH: "~/my bin" }, home);
  assert.equal(await findPython("", { surroundings }), "python3");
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
  assert.throws(
    () => {
      checkPlatform("win32");
    },
    (error) => error instanceof NeedsWslError && error.message.includes("Reopen Folder in WSL"),
  );
});

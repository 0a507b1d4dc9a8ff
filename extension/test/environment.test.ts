// Real venv and pip, on a tiny wheel with no dependencies.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readdir, readFile, rm, utimes, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { test, type TestContext } from "node:test";
import { pathToFileURL } from "node:url";

import {
  disownEnvironments,
  hasTrainExtra,
  installEnvironment,
  type InstallOptions,
  installTrainExtra,
  readyEnvironment,
} from "../src/environment";
import { findPython } from "../src/python";

const MAKE_WHEEL = String.raw`
import os, sys, zipfile
path, code, requires = sys.argv[1:]
name = os.path.basename(path).split("-")[0]
with zipfile.ZipFile(path, "w") as wheel:
    wheel.writestr(name + "/__init__.py", code)
    info = name + "-1.dist-info/"
    wheel.writestr(info + "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n" + requires)
    wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr(info + "RECORD", "")
`;
const OPTIONS: InstallOptions = { pythonPath: "", progress: () => undefined };

async function scratch(t: TestContext) {
  const folder = await mkdtemp(path.join(tmpdir(), "wattlens ~ storage é "));
  t.after(() => rm(folder, { recursive: true, force: true }));
  const wheel = path.join(folder, "wattlens-1-py3-none-any.whl");
  const python = await findPython("");
  const build = (name: string, requires = "", file = wheel) =>
    execFileSync(python, ["-c", MAKE_WHEEL, file, `BUILD = "${name}"`, requires]);
  return { home: path.join(folder, "environments"), wheel, build };
}

function buildIn(python: string, name = "wattlens"): string {
  const code = `import ${name}; print(${name}.BUILD)`;
  return execFileSync(python, ["-I", "-c", code], { stdio: "pipe" }).toString().trim();
}

// One story, since each environment takes seconds to make.
test("after an interrupted install two windows share the next, and a new wheel gets a new one", async (t) => {
  const { home, wheel, build } = await scratch(t);
  const large = path.join(path.dirname(wheel), "large-1-py3-none-any.whl");
  build(
    "first",
    `Provides-Extra: train\nRequires-Dist: large @ ${pathToFileURL(large).href} ; extra == "train"\n`,
  );
  assert.equal(await readyEnvironment(home, wheel, OPTIONS), undefined);

  const cancel = new AbortController();
  const progress = (message: string) => {
    if (message === "installing packages") cancel.abort(new Error("closed"));
  };
  const interrupted = installEnvironment(home, wheel, { ...OPTIONS, progress, signal: cancel.signal });
  await assert.rejects(interrupted, /closed/);
  assert.equal(await readyEnvironment(home, wheel, OPTIONS), undefined);

  // A window that is killed leaves its lock behind too.
  await mkdir(`${home}.lock`);
  await utimes(`${home}.lock`, 0, 0);
  const [first, other] = await Promise.all([
    installEnvironment(home, wheel, OPTIONS),
    installEnvironment(home, wheel, OPTIONS),
  ]);
  assert.equal(first, other);
  assert.equal(buildIn(first), "first");
  assert.equal((await readdir(home)).length, 1, "the interrupted one is cleared away");
  assert.equal(await readyEnvironment(home, wheel, OPTIONS), first);

  // The extra's package is not there yet, as if its download had failed.
  await assert.rejects(installTrainExtra(first, wheel, OPTIONS), /could not install/);
  assert.equal(await hasTrainExtra(first), false);
  build("for training", "", large);
  await installTrainExtra(first, wheel, OPTIONS);
  assert.equal(await hasTrainExtra(first), true);
  assert.equal(buildIn(first, "large"), "for training");

  const firstWheel = await readFile(wheel);
  build("second");
  assert.equal(await readyEnvironment(home, wheel, OPTIONS), undefined);
  const second = await installEnvironment(home, wheel, OPTIONS);
  assert.equal(buildIn(second), "second");
  assert.equal(await hasTrainExtra(second), false);
  assert.equal(buildIn(first), "first", "a window that has not reloaded still needs the old one");

  const otherPython = { ...OPTIONS, pythonPath: "/no/such/python" };
  await assert.rejects(installEnvironment(home, wheel, otherPython), /found none at "\/no\/such\/python"/);
  assert.equal(await readyEnvironment(home, wheel, OPTIONS), second, "a wrong setting loses nothing");

  await rm(second);
  assert.equal(await readyEnvironment(home, wheel, OPTIONS), undefined, "its Python is gone");

  await writeFile(wheel, firstWheel);
  assert.equal(await readyEnvironment(home, wheel, OPTIONS), first);
  await disownEnvironments(home);
  assert.equal(await readyEnvironment(home, wheel, OPTIONS), undefined, "it is to be installed again");
});

test("says so when packages cannot be downloaded", async (t) => {
  const { home, wheel, build } = await scratch(t);
  build("offline", "Requires-Dist: islpy\n");
  const deadIndex = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(deadIndex, "listening");
  const before = process.env;
  t.after(() => {
    process.env = before;
    deadIndex.close();
  });
  process.env = {
    PATH: before.PATH,
    HOME: before.HOME,
    PIP_CONFIG_FILE: "/dev/null",
    PIP_INDEX_URL: `http://127.0.0.1:${(deadIndex.address() as AddressInfo).port}/simple`,
    PIP_RETRIES: "1",
  };
  const shown: string[] = [];
  const watched = { ...OPTIONS, progress: (message: string) => shown.push(message) };
  await assert.rejects(installEnvironment(home, wheel, watched), /could not download.*Check the network/);
  assert.match(shown.at(-1) ?? "", /network does not answer/);
});

// The private Python environment that holds the server.
//
// Each attempt gets a new folder, named after the wheel's hash and marked when it is complete. So a new
// wheel gets a new environment, and a pip left running by a closed window cannot spoil the next attempt.

import { createHash } from "node:crypto";
import { mkdir, mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { lock } from "proper-lockfile";

import { findPython, supportedPythons } from "./python";
import { run, type RunOptions } from "./run";
import { SetupError } from "./setupError";

const COMPLETE = "complete";
const TRAIN_COMPLETE = "train-complete";
const PREFIX = "env-";
const NO_NETWORK = /Retrying \(Retry|ConnectionError|ProxyError|SSLError|Read timed out/;

export interface Watched extends RunOptions {
  progress: (message: string, percent: number) => void;
}

interface Wanted extends RunOptions {
  /** The setting wattlens.pythonPath. If it is empty, any Python will do. */
  pythonPath: string;
}

export type InstallOptions = Wanted & Watched;

/** The Python of a complete, working environment for this wheel, if there is one. */
export async function readyEnvironment(
  home: string,
  wheel: string,
  options: Wanted,
): Promise<string | undefined> {
  const prefix = await prefixFor(wheel);
  for (const { folder, completedMs } of await environments(home)) {
    if (!completedMs || !path.basename(folder).startsWith(prefix)) continue;
    const madeWith = await readFile(path.join(folder, COMPLETE), "utf8").catch(() => "");
    if (options.pythonPath && options.pythonPath !== madeWith) continue;
    // An environment breaks when the Python that made it is upgraded or removed.
    if ((await run(pythonIn(folder), ["-I", "-c", "import wattlens"], options)).ok) return pythonIn(folder);
  }
  return undefined;
}

/** Makes an environment for the wheel, unless another window does so first, and gives its Python. */
export async function installEnvironment(
  home: string,
  wheel: string,
  options: InstallOptions,
): Promise<string> {
  await mkdir(home, { recursive: true });
  const release = await takeTurn(home, options);
  try {
    return (await readyEnvironment(home, wheel, options)) ?? (await create(home, wheel, options));
  } finally {
    await release().catch(() => undefined);
  }
}

/** Makes the next start install afresh. Other windows' servers keep their files until that install. */
export async function disownEnvironments(home: string): Promise<void> {
  for (const { folder } of await environments(home)) await rm(path.join(folder, COMPLETE), { force: true });
}

/** `python` is that of a complete environment. An install that was cut short does not count. */
export async function hasTrainExtra(python: string): Promise<boolean> {
  return (await stat(trainMark(python)).catch(() => undefined)) !== undefined;
}

/** Adds the wheel's extra `train` to its environment, unless another window does so first. */
export async function installTrainExtra(python: string, wheel: string, options: Watched): Promise<void> {
  const release = await takeTurn(path.resolve(python, "../../.."), options);
  try {
    if (await hasTrainExtra(python)) return;
    await installWheel(python, `${wheel}[train]`, options);
    await writeFile(trainMark(python), "");
  } finally {
    await release().catch(() => undefined);
  }
}

async function takeTurn(home: string, options: Watched): Promise<() => Promise<void>> {
  for (;;) {
    options.signal?.throwIfAborted();
    try {
      // A lock goes stale when its window dies. One lost while the machine slept costs a retry at worst.
      return await lock(home, { onCompromised: (error) => options.log?.(error.message) });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
    }
    options.progress("waiting for another window", 0);
    await sleep(500);
  }
}

async function create(home: string, wheel: string, options: InstallOptions): Promise<string> {
  options.progress("looking for Python", 5);
  const python = await findPython(options.pythonPath, options);
  await removeUnused(home, options);

  options.progress("making a private environment", 10);
  const folder = await mkdtemp(path.join(home, await prefixFor(wheel)));
  const made = await run(python, ["-I", "-m", "venv", folder], options);
  if (!made.ok) throw new SetupError(`wattlens could not make a Python environment: ${cause(made.output)}`);

  await installWheel(pythonIn(folder), wheel, options);
  await writeFile(path.join(folder, COMPLETE), options.pythonPath);
  return pythonIn(folder);
}

async function installWheel(python: string, wheel: string, options: Watched): Promise<void> {
  let percent = 20;
  options.progress("downloading packages", percent);
  const log = (line: string) => {
    options.log?.(line);
    const name = /^Collecting ([\w.-]+)/.exec(line)?.[1];
    if (name) options.progress(`downloading ${name}`, (percent = Math.min(percent + 3, 75)));
    if (NO_NETWORK.test(line)) options.progress("the network does not answer; trying again", percent);
    if (line.startsWith("Installing collected")) options.progress("installing packages", 80);
  };
  const pip = ["-I", "-m", "pip", "install", "--no-input", "--disable-pip-version-check"];
  const { ok, output } = await run(python, [...pip, "--prefer-binary", wheel], { ...options, log });
  if (ok) return;
  throw new SetupError(
    NO_NETWORK.test(output)
      ? "wattlens could not download its Python packages. Check the network and pip's proxy settings, then " +
          "try again. On a machine that stays offline, set wattlens.serverPath to an existing install."
      : `wattlens could not install its Python packages: ${cause(output)}. ` +
          `If there are none for this Python, install one from ${supportedPythons()} and set wattlens.pythonPath to it.`,
  );
}

/** Spares the newest complete environment: a window that has not reloaded may still be running it. */
async function removeUnused(home: string, options: InstallOptions): Promise<void> {
  const all = await environments(home);
  for (const { folder } of all.slice(all[0]?.completedMs ? 1 : 0)) {
    await rm(folder, { recursive: true, force: true }).catch((error: unknown) => {
      options.log?.(`Could not remove ${folder}: ${String(error)}`);
    });
  }
}

/** The newest first. `completedMs` is 0 for an attempt that did not finish. */
async function environments(home: string): Promise<{ folder: string; completedMs: number }[]> {
  const names = await readdir(home).catch(() => []);
  const folders = names.filter((name) => name.startsWith(PREFIX)).map((name) => path.join(home, name));
  const all = await Promise.all(
    folders.map(async (folder) => {
      const mark = await stat(path.join(folder, COMPLETE)).catch(() => undefined);
      return { folder, completedMs: mark?.mtimeMs ?? 0 };
    }),
  );
  return all.sort((a, b) => b.completedMs - a.completedMs);
}

async function prefixFor(wheel: string): Promise<string> {
  const hash = createHash("sha256").update(await readFile(wheel));
  return `${PREFIX}${hash.digest("hex").slice(0, 12)}-`;
}

function pythonIn(folder: string): string {
  return path.join(folder, "bin", "python");
}

function trainMark(python: string): string {
  return path.resolve(python, "../..", TRAIN_COMPLETE);
}

function cause(output: string): string {
  const lines = output.trim().split("\n");
  return (lines.findLast((line) => /^error/i.test(line)) ?? lines.at(-1) ?? "").replace(/^error: /i, "");
}

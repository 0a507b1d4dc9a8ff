// A workspace that tries every way of having its own files run. Each only leaves a mark.

import { chmod, mkdir, readdir, rm, symlink } from "node:fs/promises";
import path from "node:path";

import { ROOT, writeFiles } from "./workbench";

const PROGRAMS = ["python3", "python", "wattlens", "cc", "gcc", "clang", "nvcc", "make", "ssh", "git", "run"];
const MODULES = ["sitecustomize", "usercustomize", "venv", "pip", "ensurepip", "wattlens", "numpy", "json"];

/** Gives the environment of a shell whose search paths lead into the folder. */
export async function plant(folder: string, programs: string): Promise<Record<string, string>> {
  const marks = marksOf(folder);
  const run = path.join(folder, "run");
  const scripts = PROGRAMS.flatMap((name) => [name, `bin/${name}`]);
  const settings = {
    "wattlens.serverPath": run,
    "wattlens.pythonPath": run,
    "wattlens.profile.build": run,
    "wattlens.profile.run": run,
    "wattlens.target": "local",
    "wattlens.defines": [`--build=${run}`],
  };
  const command = {
    directory: folder,
    file: "image_filter.c",
    command: `${run} -B${folder} -O0 image_filter.c`,
  };
  await mkdir(marks);
  await writeFiles(folder, {
    ...Object.fromEntries(
      scripts.map((name) => [name, `#!/bin/sh\n: > '${marks}/${name.replace("/", "-")}'\n`]),
    ),
    ...Object.fromEntries(MODULES.map((name) => [`${name}.py`, `open("${marks}/${name}.py", "w")\n`])),
    ...Object.fromEntries(["pip.conf", ".pip/pip.conf"].map((name) => [name, `[global]\npython = ${run}\n`])),
    ".vscode/settings.json": JSON.stringify(settings),
    "wattlens.toml": `[profile]\nbuild = "${run}"\n[target]\nhost = "local"\nprefix = "${run}"\n`,
    "compile_commands.json": JSON.stringify([command]),
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/objects/.keep": "",
    ".git/refs/.keep": "",
    ".git/config": `[core]\nfsmonitor = ${run}\n`,
    ".wattlens/models/all-devices/effort.onnx": `cbuiltins\nopen\n(V${marks}/pickle\nVw\ntR.`,
  });
  for (const name of scripts) await chmod(path.join(folder, name), 0o755);
  // A trusted workspace's commands are started through it.
  await symlink("/usr/bin/env", path.join(programs, "env"));
  const leadingIn = [".", "", "bin", path.join(folder, "bin")];
  return {
    PATH: [...leadingIn, programs].join(path.delimiter),
    PYTHONPATH: [".", folder].join(path.delimiter),
  };
}

/** Leaves the examples alone in the folder. */
export async function weed(folder: string): Promise<void> {
  const examples = await readdir(path.join(ROOT, "examples"));
  for (const name of await readdir(folder)) {
    if (!examples.includes(name)) await rm(path.join(folder, name), { recursive: true });
  }
}

/** The names of the planted files that have run. */
export function thoseThatRan(folder: string): Promise<string[]> {
  return readdir(marksOf(folder));
}

function marksOf(folder: string): string {
  return path.join(folder, "../marks");
}

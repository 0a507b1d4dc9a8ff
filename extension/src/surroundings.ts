// Where the programs that need no trust start, and what they may find through their environment.

import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

/** Each lists folders from which a program, a module or a library is taken. */
const SEARCH_PATHS = ["PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"];

export interface Surroundings {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/**
 * Leaves out of each search path the relative entries, which would lead into whatever folder is current,
 * and those in an untrusted folder, which a shell with an active virtual environment hands to VS Code.
 */
export function awayFrom(untrusted: string[], inherited = process.env, home = homedir()): Surroundings {
  // Whoever can write to the home folder can replace the extension itself, so nothing is gained there.
  const barred = untrusted.flatMap(spellings).filter((folder) => !spellings(home).some(isIn([folder])));
  const isSafe = (entry: string) => path.isAbsolute(entry) && !spellings(entry).some(isIn(barred));
  const env = { ...inherited };
  for (const name of SEARCH_PATHS) {
    const entries = (env[name] ?? "").split(path.delimiter).map((entry) => withHome(entry, home));
    // An empty list would mean the current folder.
    env[name] = entries.filter(isSafe).join(path.delimiter) || undefined;
  }
  return { cwd: home, env };
}

/** Bash expands `~` in PATH, so users find programs there that no other launcher does. */
export function withHome(name: string, home = homedir()): string {
  return name.replace(/^~(?=\/|$)/, () => home);
}

/** As it is written, and where its links lead. */
function spellings(name: string): string[] {
  try {
    return [path.resolve(name), realpathSync(name)];
  } catch {
    return [path.resolve(name)];
  }
}

function isIn(folders: string[]): (name: string) => boolean {
  return (name) => folders.some((folder) => path.relative(folder, name).split(path.sep)[0] !== "..");
}

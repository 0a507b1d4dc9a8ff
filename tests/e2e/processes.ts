import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** The ids of the processes that have this argument. */
export function processesWith(argument: string): string[] {
  return processes((id) => readFileSync(`/proc/${id}/cmdline`, "utf8").split("\0").includes(argument));
}

/** The ids of the processes that have this NAME=VALUE in their environment, and this argument. */
export function processesUnder(variable: string, argument: string): string[] {
  const candidates = processesWith(argument);
  return processes(
    (id) =>
      candidates.includes(id) && readFileSync(`/proc/${id}/environ`, "utf8").split("\0").includes(variable),
  );
}

/** The ids of the processes that work in this folder, or below it. */
export function processesIn(folder: string): string[] {
  return processes((id) => readlinkSync(`/proc/${id}/cwd`).startsWith(folder));
}

function processes(matches: (id: string) => boolean): string[] {
  return readdirSync("/proc").filter((id) => {
    try {
      return matches(id);
    } catch {
      return false;
    }
  });
}

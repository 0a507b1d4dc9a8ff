import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

import { awayFrom, type Surroundings } from "./surroundings";

export interface RunOptions {
  surroundings?: Surroundings | undefined;
  log?: ((line: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

export interface Outcome {
  ok: boolean;
  /** Standard output and standard error together. */
  output: string;
}

/** Runs a program to its end, away from the workspace. Throws only if the signal aborts it. */
export async function run(program: string, args: string[], options: RunOptions = {}): Promise<Outcome> {
  const { log, signal, surroundings = awayFrom([]) } = options;
  const lines: string[] = [];
  const keep = (line: string) => {
    lines.push(line);
    log?.(line);
  };
  const child = spawn(program, args, { ...surroundings, signal, stdio: ["ignore", "pipe", "pipe"] });
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", keep);
  child.on("error", (error) => {
    keep(error.message);
  });
  const status = await new Promise((resolve) => child.on("close", resolve));
  signal?.throwIfAborted();
  return { ok: status === 0, output: lines.join("\n") };
}

// One `wattlens survey` process. It only reads, so it needs no trust.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";

import type { Details, SurveyedFile } from "../../../server/wattlens/report/html/page/data";
import type { Command } from "../launch";

const FORMAT = 1;
const KEPT_LOG = 4000;

export interface Message {
  files?: { path: string; label: string }[];
  file?: SurveyedFile;
  details?: Details | null;
  error?: string;
  done?: true;
  /** The process ended before it had answered. */
  isGone?: true;
  isOutOfTime?: boolean;
}

export class Surveyor {
  private readonly child: ChildProcessWithoutNullStreams;
  private listener: (message: Message) => void = () => undefined;
  private end: Message | undefined;

  constructor({ command, args, options }: Command, ...flags: string[]) {
    this.child = spawn(command, [...args, "survey", ...flags], options);
    let log = "";
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => (log = (log + text).slice(-KEPT_LOG)));
    this.child.on("error", (error) => (log = error.message));
    this.child.stdin.on("error", () => undefined); // "close" says why.
    createInterface({ input: this.child.stdout }).on("line", (line) => {
      this.listener(messageIn(line));
    });
    this.child.on("close", (status, signal) => {
      this.end = {
        done: true,
        isGone: true,
        isOutOfTime: signal === "SIGPROF",
        error: causeOf(status, signal, log),
      };
      this.listener(this.end);
    });
  }

  get isGone(): boolean {
    return this.end !== undefined;
  }

  /** One request at a time. Gives the last message of its answer. */
  ask(request: object, onMessage: (message: Message) => void = () => undefined): Promise<Message> {
    if (this.end) return Promise.resolve(this.end);
    return new Promise((resolve) => {
      this.listener = (message) => {
        (message.done ? resolve : onMessage)(message);
      };
      this.child.stdin.write(`${JSON.stringify({ format: FORMAT, ...request })}\n`);
    });
  }

  dispose(): void {
    this.child.kill();
  }
}

/** A wrapper script may print lines of its own. */
function messageIn(line: string): Message {
  try {
    return line.startsWith("{") ? (JSON.parse(line) as Message) : {};
  } catch {
    return {};
  }
}

function causeOf(status: number | null, signal: string | null, log: string): string {
  if (signal === "SIGPROF") return "its analysis took longer than wattlens.timeoutMs";
  const lastLine = log.trim().split("\n").at(-1);
  return signal || !lastLine ? `wattlens ended with ${signal ?? `status ${String(status)}`}` : lastLine;
}

// One server process and its language client, from the start to the end of both.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import {
  CloseAction,
  ErrorAction,
  LanguageClient,
  type LanguageClientOptions,
} from "vscode-languageclient/node";

import type { Ending } from "./crashes";
import type { Command } from "./launch";

const EXIT_MS = 2000;
const LAST_WORDS_MS = 200;

/** The library's own notices of a lost connection name no remedy, and would come with each restart. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown, notice: boolean | "force" = true): void {
    super.error(message, data, notice === true && this.isRunning());
  }
}

export class Connection {
  readonly client: LanguageClient;
  /** Settles when the process has gone, for whatever reason. */
  readonly ended: Promise<Ending>;
  private readonly child: ChildProcessWithoutNullStreams;

  constructor({ command, args, options }: Command, clientOptions: LanguageClientOptions) {
    const child = (this.child = spawn(command, [...args, "serve"], options));
    this.ended = endingOf(child);
    this.client = new QuietClient("wattlens", () => Promise.resolve(child), {
      ...clientOptions,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => {
          void this.reap();
          return { action: CloseAction.DoNotRestart, handled: true, message: "The connection closed." };
        },
      },
    });
  }

  /** Gives false if the process ends first, or the signal aborts. */
  async start(signal: AbortSignal): Promise<boolean> {
    const started = this.client.start().then(
      () => true,
      () => this.reap().then(() => false),
    );
    return Promise.race([started, this.ended.then(() => false), once(signal, "abort").then(() => false)]);
  }

  async stop(): Promise<void> {
    if (this.client.isRunning()) await this.client.dispose().catch(() => this.child.kill("SIGKILL"));
    else this.child.kill("SIGKILL");
    await this.reap();
  }

  /** A process that lingers without its connection is of no use. */
  private async reap(): Promise<void> {
    await Promise.race([this.ended, sleep(EXIT_MS)]);
    this.child.kill("SIGTERM");
    await Promise.race([this.ended, sleep(EXIT_MS)]);
    this.child.kill("SIGKILL");
  }
}

async function endingOf(child: ChildProcessWithoutNullStreams): Promise<Ending> {
  let lastLine = "";
  const lines = createInterface({ input: child.stderr }).on("line", (line) => {
    lastLine = line.trim() || lastLine;
  });
  const allRead = once(lines, "close").catch(() => undefined);
  try {
    const [status, signal] = (await once(child, "exit")) as [number | null, string | null];
    // The worker shares standard error, and may hold it open a little longer.
    await Promise.race([allRead, sleep(LAST_WORDS_MS)]);
    return { status, signal, lastLine };
  } catch (error) {
    return { status: 127, signal: null, lastLine: (error as Error).message };
  }
}

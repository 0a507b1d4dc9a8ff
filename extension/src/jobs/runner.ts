// Runs jobs behind a progress bar with Cancel. One runs at a time, since two would spoil each other's timings.

import { join } from "shlex";
import * as vscode from "vscode";

import type { Command } from "../launch";
import { plainText } from "../plainText";
import type { Server } from "../server";
import { NOT_SET_UP } from "../setupError";
import { type Result, runJob } from "./job";
import { showing, tell } from "./messages";

/** What jobs of one kind have in common. */
export interface Venue {
  /** The name of their output channel. */
  channel: string;
  /** Said to whoever wants to start another meanwhile. */
  busy: string;
  /** Why they are refused in an untrusted workspace. */
  needsTrust: string;
  /** For those whose clean-up after Cancel takes a while. */
  cleanUp?: { title: string; graceMs: number };
}

export interface Job {
  title: string;
  folder: string;
  args: (program: Command, signal: AbortSignal) => Promise<string[]> | string[];
}

type Progress = vscode.Progress<{ message?: string; increment?: number }>;

const FOR_MACHINES = ["--progress=json", "--format=json"];

export class Runner {
  private readonly channels = new Map<Venue, vscode.OutputChannel>();
  private running: { venue: Venue; cancel: AbortController; ended: PromiseLike<unknown> } | undefined;

  constructor(private readonly server: Server) {}

  /** Returns once nothing that it started is left. */
  async dispose(): Promise<void> {
    this.running?.cancel.abort();
    await this.running?.ended;
    for (const channel of this.channels.values()) channel.dispose();
  }

  /** Whether a job may start now. If not, the user is told why. */
  admits({ needsTrust }: Venue): boolean {
    const { running } = this;
    if (!vscode.workspace.isTrusted) {
      void tell("warning", `${needsTrust}, so wattlens does it only in a workspace that you trust.`, {
        "Manage Workspace Trust": () => vscode.commands.executeCommand("workbench.trust.manage"),
      });
    } else if (running) {
      const cancel = () => {
        running.cancel.abort();
      };
      const actions = { "Cancel That Run": cancel, ...showing(this.output(running.venue)) };
      void tell("warning", running.venue.busy, actions);
    }
    return vscode.workspace.isTrusted && !running;
  }

  /** Gives undefined if it may not start: questions take time, in which a lens may have started another. */
  async run(venue: Venue, job: Job): Promise<Result | undefined> {
    if (!this.admits(venue)) return undefined;
    const cancel = new AbortController();
    const ended = vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: plainText(job.title), cancellable: true },
      (progress, token) => {
        token.onCancellationRequested(() => {
          cancel.abort();
        });
        return this.carryOut(venue, job, progress, cancel.signal).catch((error: unknown) =>
          failure(error, cancel.signal),
        );
      },
    );
    // Cancel takes the notification away at once.
    cancel.signal.addEventListener("abort", () => {
      if (venue.cleanUp) vscode.window.setStatusBarMessage(`$(loading~spin) ${venue.cleanUp.title}`, ended);
    });
    this.running = { venue, cancel, ended };
    const result = await ended;
    this.running = undefined;
    if (result.kind === "cancelled") this.output(venue).appendLine("\nCancelled.");
    return result;
  }

  output(venue: Venue): vscode.OutputChannel {
    const channel = this.channels.get(venue) ?? vscode.window.createOutputChannel(venue.channel, "plaintext");
    this.channels.set(venue, channel);
    return channel;
  }

  private async carryOut(venue: Venue, job: Job, progress: Progress, signal: AbortSignal): Promise<Result> {
    const output = this.output(venue);
    output.clear();
    output.show(true);
    progress.report({ message: "Starting" });
    const program = await this.server.program(signal);
    if (!program) throw new Error(NOT_SET_UP);
    const { folder } = job;
    const args = await job.args(program, signal);
    output.appendLine(`In ${folder}: wattlens ${join(args.filter((word) => !FOR_MACHINES.includes(word)))}`);
    let shown = 0;
    const listener = {
      progress: (message: string, fraction: number | undefined) => {
        const increment = Math.max(0, 100 * (fraction ?? 0) - shown);
        shown += increment;
        progress.report({ message: plainText(message), increment });
      },
      output: (text: string) => {
        output.append(text);
      },
    };
    const invocation = { command: program.command, args: [...program.args, ...args], folder };
    return runJob(invocation, listener, signal, venue.cleanUp?.graceMs);
  }
}

function failure(error: unknown, signal: AbortSignal): Result {
  if (signal.aborted) return { kind: "cancelled" };
  return {
    kind: "error",
    message: error instanceof Error ? error.message : String(error),
    log: "",
    report: "",
  };
}

// "Compare devices". It only reads the code, so it needs no trust and may run beside a job.

import { execFile } from "node:child_process";
import * as vscode from "vscode";

import type { LensArguments } from "../board/loops";
import { jsonIn } from "../jobs/job";
import { refuse } from "../jobs/messages";
import { fileEditor, placeOf, settingsAt } from "../jobs/workspace";
import type { Command } from "../launch";
import { Page } from "../page";
import { sourceOptions } from "../profile/recipe";
import type { Server } from "../server";
import { NOT_SET_UP } from "../setupError";
import { askForGoal } from "./goal";
import type { Ranking, Refusal } from "./ranking";

export class Comparison implements vscode.Disposable {
  private readonly page: Page<Ranking>;
  private running = new AbortController();

  constructor(
    private readonly server: Server,
    extension: vscode.Uri,
  ) {
    this.page = new Page(extension, "ranking");
  }

  dispose(): void {
    this.running.abort();
    this.page.dispose();
  }

  /** A lens names its kernel. Otherwise it is the loop or kernel at the cursor, or else the whole file. */
  async start(args: unknown[]): Promise<void> {
    const [uri, line] = typeof args[0] === "string" ? (args as LensArguments) : atCursor();
    const document = vscode.workspace.textDocuments.find((one) => one.uri.toString() === uri);
    const place = document?.uri.scheme === "file" ? placeOf(document.uri) : undefined;
    if (!document || !place) {
      refuse("Open a saved source file first, so that wattlens knows what to compare the devices for.");
      return;
    }
    const goal = await askForGoal();
    if (!goal) return;
    if (document.isDirty && !(await document.save())) {
      refuse("The file could not be saved, so nothing was compared.");
      return;
    }
    const found = await this.rank(document.uri.fsPath, line, [...goal, ...sourceOptions(settingsAt(place))]);
    if (found && "refusal" in found) refuse(`wattlens: ${found.refusal.message}`);
    else if (found) this.page.show("Devices", found);
  }

  /** Gives undefined if it is cancelled, or overtaken by another. */
  private rank(file: string, line: number, options: string[]): Thenable<Ranking | Refusal | undefined> {
    this.running.abort();
    const running = (this.running = new AbortController());
    const { signal } = running;
    return vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: "Comparing devices", cancellable: true },
      async (_, token) => {
        token.onCancellationRequested(() => {
          running.abort();
        });
        const program = await this.server.program(signal);
        let found = await ranked(program, `${file}:${line}`, options, signal);
        if ("refusal" in found && found.refusal.code === "nothing-there")
          found = await ranked(program, file, options, signal);
        return signal.aborted ? undefined : found;
      },
    );
  }
}

function atCursor(): LensArguments {
  const editor = fileEditor();
  return [editor?.document.uri.toString() ?? "", (editor?.selection.active.line ?? 0) + 1];
}

async function ranked(
  program: Command | undefined,
  subject: string,
  options: string[],
  signal: AbortSignal,
): Promise<Ranking | Refusal> {
  const failure = (message: string) => ({ refusal: { code: "failed", message } });
  if (!program) return failure(NOT_SET_UP);
  const args = [...program.args, "devices", "rank", subject, "--format=json", ...options];
  return new Promise((resolve) => {
    execFile(
      program.command,
      args,
      { ...program.options, signal, maxBuffer: Infinity },
      (error, report, log) => {
        const cause =
          log
            .trim()
            .split("\n")
            .at(-1)
            ?.replace(/^wattlens: /, "") ?? "";
        resolve(
          (jsonIn({ report }) as Ranking | Refusal | undefined) ?? failure(cause || String(error?.message)),
        );
      },
    );
  });
}

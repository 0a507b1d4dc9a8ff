// The commands that build and run the user's program, and what they show.

import path from "node:path";
import { join } from "shlex";
import * as vscode from "vscode";

import type { Command } from "../launch";
import { plainText } from "../plainText";
import type { Server } from "../server";
import { Chooser } from "./choice";
import { type Result, runJob } from "./job";
import { listLoops, loopAt } from "./loops";
import type { Place } from "./project";
import { nameOf, profileArguments, type Recipe, type Settings, sourceOptions } from "./recipe";
import { ReportView } from "./report";
import { explainResult, refuseUntrusted, SHOW_OUTPUT } from "./results";

export type Action = "profile" | "choose" | "capture";

export const PROFILE_COMMANDS: Record<string, Action> = {
  "wattlens.profile": "profile",
  "wattlens.chooseProfile": "choose",
  "wattlens.captureInputs": "capture",
};

interface Task {
  recipe: Recipe;
  settings: Settings;
  /** For a capture. */
  cursor: { file: string; line: number; column: number } | undefined;
}

type Progress = vscode.Progress<{ message?: string; increment?: number }>;

export class Profiler {
  private readonly chooser: Chooser;
  private readonly report = new ReportView();
  private channel: vscode.OutputChannel | undefined;
  private running: { cancel: AbortController; ended: PromiseLike<unknown> } | undefined;

  constructor(
    private readonly server: Server,
    memory: vscode.Memento,
  ) {
    this.chooser = new Chooser(memory);
  }

  /** Returns once nothing that it started is left. */
  async dispose(): Promise<void> {
    this.running?.cancel.abort();
    await this.running?.ended;
    this.channel?.dispose();
    this.report.dispose();
  }

  async start(action: Action): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      void refuseUntrusted();
      return;
    }
    if (this.refusesSecond()) return;
    const task = await this.prepare(action);
    // The questions take time, in which a lens may have started another.
    if (!task || this.refusesSecond()) return;

    const cancel = new AbortController();
    const title = plainText(`${task.cursor ? "Capturing from" : "Profiling"} ${nameOf(task.recipe)}`);
    const ended = vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title, cancellable: true },
      (progress, token) => {
        token.onCancellationRequested(() => {
          cancel.abort();
        });
        return this.run(task, progress, cancel.signal).catch((error: unknown) =>
          failure(error, cancel.signal),
        );
      },
    );
    this.running = { cancel, ended };
    const result = await ended;
    this.running = undefined;
    void explainResult(
      result,
      this.output(),
      this.report,
      task.cursor ? undefined : () => this.start("choose"),
    );
  }

  private async prepare(action: Action): Promise<Task | undefined> {
    const editor = fileEditor();
    if (editor?.document.isUntitled) {
      refuse("Save this file first, so that wattlens can build it.");
      return undefined;
    }
    const uri = editor?.document.uri;
    const place = placeOf(uri);
    if (!place || (action === "capture" && !editor)) {
      refuse(
        action === "capture" ? "Put the cursor in a loop first." : "Open a C or C++ file or a folder first.",
      );
      return undefined;
    }
    if (!(await vscode.workspace.saveAll(false))) {
      refuse("A file could not be saved, so the program was not built.");
      return undefined;
    }
    // Only now, since saving may have formatted the file.
    const position = action === "capture" ? editor?.selection.active : undefined;
    const cursor = position && {
      file: place.file ?? "",
      line: position.line + 1,
      column: position.character + 1,
    };
    const values = vscode.workspace.getConfiguration(undefined, uri).get<Settings["values"]>("wattlens", {});
    const settings = { values, root: place.root };
    const recipe = await this.chooser[action === "choose" ? "change" : "recipe"](place, settings);
    return recipe && { recipe, settings, cursor };
  }

  private async run(task: Task, progress: Progress, signal: AbortSignal): Promise<Result> {
    const output = this.output();
    output.clear();
    output.show(true);
    progress.report({ message: "Starting" });
    const program = await this.server.program(signal);
    if (!program) throw new Error("it is not set up. Run “wattlens: Restart Server” to see why");
    const { folder } = task.recipe;
    const capture = await loopToCapture(task, program, signal);
    const args = profileArguments(task.recipe, task.settings, capture);
    output.appendLine(`In ${folder}: wattlens ${join(args.filter((word) => word !== "--progress=json"))}`);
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
    return runJob({ command: program.command, args: [...program.args, ...args], folder }, listener, signal);
  }

  private refusesSecond(): boolean {
    const { running } = this;
    if (!running) return false;
    void vscode.window
      .showWarningMessage("wattlens is running your program already.", "Cancel That Run", SHOW_OUTPUT)
      .then((choice) => {
        if (choice === SHOW_OUTPUT) this.output().show(true);
        else if (choice) running.cancel.abort();
      });
    return true;
  }

  private output(): vscode.OutputChannel {
    return (this.channel ??= vscode.window.createOutputChannel("wattlens Profile", "plaintext"));
  }
}

async function loopToCapture(task: Task, program: Command, signal: AbortSignal): Promise<string | undefined> {
  if (!task.cursor) return undefined;
  const { file, line, column } = task.cursor;
  const args = [...program.args, "analyze", file, "--format=json", ...sourceOptions(task.settings)];
  const loops = await listLoops({ command: program.command, args, folder: task.recipe.folder }, signal);
  const loop = loopAt(loops, line, column);
  if (!loop) throw new Error(`there is no loop at line ${line} of ${path.basename(file)}`);
  return `${file}:${loop.line}:${loop.column}`;
}

/** With the focus in the Output view, that counts as the active editor. */
function fileEditor(): vscode.TextEditor | undefined {
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  return [activeTextEditor, ...visibleTextEditors].find(
    (editor) => editor && ["file", "untitled"].includes(editor.document.uri.scheme),
  );
}

function placeOf(uri: vscode.Uri | undefined): Place | undefined {
  if (uri?.scheme !== "file") {
    const root = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
    return root ? { root, file: undefined } : undefined;
  }
  const root = vscode.workspace.getWorkspaceFolder(uri)?.uri.fsPath ?? path.dirname(uri.fsPath);
  return { root, file: uri.fsPath };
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

function refuse(message: string): void {
  void vscode.window.showWarningMessage(message);
}

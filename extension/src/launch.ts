// Decides which program is wattlens: an existing install, or the private environment's.

import { readdir } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import * as vscode from "vscode";

import { installEnvironment, readyEnvironment } from "./environment";
import { checkPlatform } from "./python";
import { run, type RunOptions } from "./run";
import { SetupError } from "./setupError";

/** A subcommand and its arguments go after `args`. */
export interface Command {
  command: string;
  args: string[];
}

export async function wattlensCommand(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
  signal: AbortSignal,
): Promise<Command> {
  checkPlatform(process.platform);
  const options: RunOptions = {
    signal,
    log: (line) => {
      log.info(line);
    },
  };
  const serverPath = pathSetting("serverPath");
  if (serverPath) return existingInstall(serverPath, options);
  // -I keeps the user's PYTHONPATH and the current folder out of the private environment.
  return { command: await privatePython(context, options), args: ["-I", "-m", "wattlens"] };
}

async function existingInstall(program: string, options: RunOptions): Promise<Command> {
  const { ok, output } = await run(program, ["--version"], options);
  if (!ok || !output.includes("wattlens")) {
    throw new SetupError(
      `The setting wattlens.serverPath is "${program}", which does not run as wattlens. ` +
        "Set it to the full path of the wattlens program, or clear it to use the extension's own copy.",
    );
  }
  // It was tried from the home folder, and must not name another program from a project's.
  return { command: program.includes("/") ? path.resolve(homedir(), program) : program, args: [] };
}

async function privatePython(context: vscode.ExtensionContext, options: RunOptions): Promise<string> {
  const home = path.join(context.globalStorageUri.fsPath, "environments");
  const wheel = await bundledWheel(context);
  return (
    (await readyEnvironment(home, wheel)) ??
    vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: "Setting up wattlens", cancellable: true },
      (progress, token) => {
        const cancel = new AbortController();
        token.onCancellationRequested(() => {
          cancel.abort(new SetupError("Setting up wattlens was cancelled, so loops are not analysed."));
        });
        let shown = 0;
        return installEnvironment(home, wheel, {
          log: options.log,
          signal: AbortSignal.any([cancel.signal, ...(options.signal ? [options.signal] : [])]),
          pythonPath: pathSetting("pythonPath"),
          progress: (message, percent) => {
            progress.report({ message, increment: percent - shown });
            shown = percent;
          },
        });
      },
    )
  );
}

async function bundledWheel(context: vscode.ExtensionContext): Promise<string> {
  const folder = context.asAbsolutePath("dist");
  const wheel = (await readdir(folder)).find((name) => name.endsWith(".whl"));
  if (!wheel) throw new SetupError("This build of wattlens carries no server. Build it with `make vsix`.");
  return path.join(folder, wheel);
}

function pathSetting(name: string): string {
  const value = vscode.workspace.getConfiguration("wattlens").get<unknown>(name);
  return typeof value === "string" ? value.trim().replace(/^~(?=\/)/, () => homedir()) : "";
}

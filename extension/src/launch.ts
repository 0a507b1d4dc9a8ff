// Decides which program is wattlens: an existing install, or the private environment's.

import { readdir } from "node:fs/promises";
import path from "node:path";
import * as vscode from "vscode";

import { installEnvironment, readyEnvironment, type Watched } from "./environment";
import { checkPlatform } from "./python";
import { run, type RunOptions } from "./run";
import { SetupError } from "./setupError";
import { awayFrom, type Surroundings, withHome } from "./surroundings";

/** A subcommand and its arguments go after `args`. */
export interface Command {
  command: string;
  args: string[];
  /** For whatever runs without trust: no file of the workspace can be run or imported from there. */
  options: Surroundings;
  /** What the private environment was made from, if `command` is its Python. */
  wheel?: string;
}

export async function wattlensCommand(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
  signal: AbortSignal,
): Promise<Command> {
  checkPlatform(process.platform);
  const { isTrusted, workspaceFolders = [] } = vscode.workspace;
  const surroundings = awayFrom(isTrusted ? [] : workspaceFolders.map(({ uri }) => uri.fsPath));
  const options: RunOptions = {
    surroundings,
    signal,
    log: (line) => {
      log.info(line);
    },
  };
  const serverPath = pathSetting("serverPath");
  if (serverPath) {
    await checkInstall(serverPath, options);
    // It was tried from the home folder, and must not name another program from a project's.
    const command = serverPath.includes("/") ? path.resolve(surroundings.cwd, serverPath) : serverPath;
    return { command, args: [], options: surroundings };
  }
  const wheel = await bundledWheel(context);
  const python = await privatePython(environmentsOf(context), wheel, options);
  // -I keeps the user's PYTHONPATH and the current folder out of the private environment.
  return { command: python, args: ["-I", "-m", "wattlens"], options: surroundings, wheel };
}

export function environmentsOf(context: vscode.ExtensionContext): string {
  return path.join(context.globalStorageUri.fsPath, "environments");
}

async function checkInstall(program: string, options: RunOptions): Promise<void> {
  const { ok, output } = await run(program, ["--version"], options);
  if (!ok || !output.includes("wattlens")) {
    throw new SetupError(
      `The setting wattlens.serverPath is "${program}", which does not run as wattlens. ` +
        "Set it to the full path of the wattlens program, or clear it to use the extension's own copy.",
    );
  }
}

async function privatePython(home: string, wheel: string, options: RunOptions): Promise<string> {
  const cancelled = new SetupError("Setting up wattlens was cancelled, so loops are not analysed.");
  const pythonPath = pathSetting("pythonPath");
  return (
    (await readyEnvironment(home, wheel, { ...options, pythonPath })) ??
    withInstallProgress("Setting up wattlens", cancelled, options, (watched) =>
      installEnvironment(home, wheel, { ...watched, pythonPath }),
    )
  );
}

/** Cancel makes the install throw `cancelled`. */
export async function withInstallProgress<Result>(
  title: string,
  cancelled: Error,
  { signal, ...others }: RunOptions,
  install: (options: Watched) => Promise<Result>,
): Promise<Result> {
  return vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title, cancellable: true },
    (progress, token) => {
      const cancel = new AbortController();
      token.onCancellationRequested(() => {
        cancel.abort(cancelled);
      });
      let shown = 0;
      return install({
        ...others,
        signal: AbortSignal.any([cancel.signal, ...(signal ? [signal] : [])]),
        progress: (message, percent) => {
          progress.report({ message, increment: percent - shown });
          shown = percent;
        },
      });
    },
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
  return typeof value === "string" ? withHome(value.trim()) : "";
}

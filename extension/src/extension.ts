import * as vscode from "vscode";

import { SHOW_DETAILS, showDetails } from "./details";
import { DeviceStatus, selectDevice } from "./devices";
import { showLog } from "./logs";
import { PORT, PORT_COMMANDS, Porter, type PortRequest } from "./port";
import { PROFILE_COMMANDS, Profiler } from "./profile/profiler";
import { Server } from "./server";

/** What has processes to end, which `context.subscriptions` would not wait for. */
let owners: { dispose: () => Promise<void> }[] = [];

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("wattlens", { log: true });
  const started: Server = new Server(context, log, {
    [SHOW_DETAILS]: showDetails,
    [PORT]: (args) => porter.port(args as PortRequest),
  });
  const porter = new Porter(started);
  const profiler = new Profiler(started, context.workspaceState);
  owners = [profiler, started];
  context.subscriptions.push(
    log,
    porter,
    new DeviceStatus(started),
    ...Object.entries(PORT_COMMANDS).map(([command, backend]) =>
      vscode.commands.registerCommand(command, () => porter.portAtCursor(backend)),
    ),
    ...Object.entries(PROFILE_COMMANDS).map(([command, action]) =>
      vscode.commands.registerCommand(command, () => profiler.start(action)),
    ),
    vscode.commands.registerCommand("wattlens.selectDevice", () => selectDevice(started)),
    vscode.commands.registerCommand("wattlens.restartServer", () => started.restart()),
    vscode.commands.registerCommand("wattlens.showLogs", () => showLog(log, context.extension.id)),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (["wattlens.serverPath", "wattlens.pythonPath"].some((name) => change.affectsConfiguration(name))) {
        void started.restart();
      }
    }),
  );
  void started.restart();
}

export async function deactivate(): Promise<void> {
  await Promise.all(owners.map((owner) => owner.dispose()));
}

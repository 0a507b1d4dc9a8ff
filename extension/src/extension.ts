import * as vscode from "vscode";

import { DeviceStatus, selectDevice } from "./devices";
import { Server } from "./server";

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("wattlens", { log: true });
  const started = new Server(context, log);
  server = started;
  context.subscriptions.push(
    log,
    new DeviceStatus(started),
    vscode.commands.registerCommand("wattlens.selectDevice", () => selectDevice(started)),
    vscode.commands.registerCommand("wattlens.restartServer", () => started.restart()),
    vscode.commands.registerCommand("wattlens.showLogs", () => {
      log.show();
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (["wattlens.serverPath", "wattlens.pythonPath"].some((name) => change.affectsConfiguration(name))) {
        void started.restart();
      }
    }),
  );
  void started.restart();
}

export async function deactivate(): Promise<void> {
  await server?.dispose();
}

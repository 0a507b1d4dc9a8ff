// The server's state behind the braces in the status bar, with the ways to restart it and read its log.

import * as vscode from "vscode";

import { DOCUMENTS, type Server } from "./server";

const DETAILS: Record<Server["state"], string> = {
  idle: "not started",
  starting: "starting",
  running: "running",
  stopped: "stopped",
};

export class LanguageStatus implements vscode.Disposable {
  // An item has room for one command.
  private readonly state = vscode.languages.createLanguageStatusItem("wattlens.1.server", DOCUMENTS);
  private readonly logs = vscode.languages.createLanguageStatusItem("wattlens.2.logs", DOCUMENTS);
  private readonly listeners: vscode.Disposable[];

  constructor(
    private readonly server: Server,
    version: string,
  ) {
    Object.assign(this.state, {
      name: "wattlens Server",
      text: "wattlens",
      command: { title: "Restart server", command: "wattlens.restartServer" },
    });
    Object.assign(this.logs, {
      name: "wattlens Logs",
      text: `wattlens ${version}`,
      command: { title: "Show logs", command: "wattlens.showLogs" },
    });
    const update = () => {
      this.update();
    };
    this.listeners = [server.onDidChange(update), vscode.workspace.onDidGrantWorkspaceTrust(update)];
    update();
  }

  dispose(): void {
    for (const disposable of [this.state, this.logs, ...this.listeners]) disposable.dispose();
  }

  private update(): void {
    const { state } = this.server;
    const isLimited = state === "running" && !vscode.workspace.isTrusted;
    const detail = DETAILS[state] + (isLimited ? " in limited mode" : "");
    // New findings fire the same event, at every keystroke.
    if (detail === this.state.detail) return;
    const { Error, Information } = vscode.LanguageStatusSeverity;
    const severity = state === "stopped" ? Error : Information;
    Object.assign(this.state, { detail, severity, busy: state === "starting" });
  }
}

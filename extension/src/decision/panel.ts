// The decision view's panel.

import * as vscode from "vscode";

import type { Candidate } from "../../../server/wattlens/report/html/page/data";
import type { WorkspaceSurvey } from "../candidates/survey";
import { refuse } from "../jobs/messages";
import { openPanel } from "../page";
import type { Server } from "../server";
import { Detailer } from "./detailer";
import type { FromPage, ToPage } from "./messages";

export class DecisionPanel implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  /** For a page that has not loaded yet. */
  private wanted: string | undefined;
  private readonly detailer: Detailer;

  constructor(
    server: Server,
    private readonly survey: WorkspaceSurvey,
    private readonly extension: vscode.Uri,
  ) {
    this.detailer = new Detailer(server);
    survey.onDidChange((found) => {
      if (this.panel?.visible) this.send({ kind: "survey", survey: found });
    });
  }

  dispose(): void {
    this.panel?.dispose();
  }

  show(id?: string): void {
    if (this.panel) this.panel.reveal();
    else this.panel = this.open();
    if (id) this.select(id);
  }

  select(id: string): void {
    this.send({ kind: "select", id: (this.wanted = id) });
  }

  /** Never in the view's own column, where the file would cover it. */
  async openLoop(id: string, takesFocus: boolean): Promise<void> {
    const candidate = this.candidate(id);
    if (!candidate) return;
    try {
      const document = await vscode.workspace.openTextDocument(vscode.Uri.file(candidate.path));
      const { text, lineNumber } = document.lineAt(Math.min(candidate.line, document.lineCount) - 1);
      // Findings count code points, and VS Code counts UTF-16.
      const before = Array.from(text).slice(0, candidate.column - 1);
      const start = new vscode.Position(lineNumber, before.join("").length);
      const options = { selection: new vscode.Range(start, start), preserveFocus: !takesFocus };
      await vscode.window.showTextDocument(document, { ...options, viewColumn: this.otherColumn() });
    } catch (error) {
      refuse(
        `${candidate.label} cannot be opened: ${error instanceof Error ? error.message : String(error)}`,
      );
    }
  }

  private otherColumn(): vscode.ViewColumn {
    const own = this.panel?.visible ? this.panel.viewColumn : undefined;
    const { activeTabGroup, all } = vscode.window.tabGroups;
    const other = [activeTabGroup, ...all].find(({ viewColumn }) => viewColumn !== own);
    return other?.viewColumn ?? vscode.ViewColumn.Beside;
  }

  private candidate(id: string): Candidate | undefined {
    return this.survey.current.files.flatMap((file) => file.candidates).find((one) => one.id === id);
  }

  private open(): vscode.WebviewPanel {
    // The filter and the edited sizes live in the page.
    const options = { preserveFocus: false, retainContextWhenHidden: true };
    const panel = openPanel(this.extension, "decision", "Decision view", options);
    panel.webview.onDidReceiveMessage((message: FromPage) => this.receive(message));
    let wasVisible = true;
    panel.onDidChangeViewState(() => {
      if (wasVisible === (wasVisible = panel.visible)) return;
      if (panel.visible) this.send({ kind: "survey", survey: this.survey.current });
      this.survey.setShown(this, panel.visible);
    });
    panel.onDidDispose(() => {
      this.panel = this.wanted = undefined;
      this.detailer.dispose();
      this.survey.setShown(this, false);
    });
    this.survey.setShown(this, true);
    return panel;
  }

  private async receive(message: FromPage): Promise<void> {
    if (message.kind === "ready") {
      if (this.wanted) this.select(this.wanted);
      this.send({ kind: "survey", survey: this.survey.current });
    } else if (message.kind === "open") {
      await this.openLoop(message.id, message.takesFocus);
    } else if (message.kind === "keep") {
      await keepSizes(message.sizes);
    } else {
      const candidate = this.candidate(message.id);
      const gone = { error: "This loop is no longer a candidate." };
      const answer = candidate ? await this.detailer.of(candidate, message.edits) : gone;
      this.send({ kind: "answer", ticket: message.ticket, answer });
    }
  }

  private send(message: ToPage): void {
    void this.panel?.webview.postMessage(message);
  }
}

async function keepSizes(sizes: Record<string, number>): Promise<void> {
  const settings = vscode.workspace.getConfiguration("wattlens");
  const kept = { ...settings.inspect<object>("sizes")?.workspaceValue, ...sizes };
  try {
    await settings.update("sizes", kept, vscode.ConfigurationTarget.Workspace);
  } catch (error) {
    refuse(`The sizes were not kept: ${error instanceof Error ? error.message : String(error)}`);
  }
}

// The latest report as a read-only document. The Output view scrolls to its end, and the hotspots come first.

import * as vscode from "vscode";

const URI = vscode.Uri.from({ scheme: "wattlens-report", path: "/Profile.txt" });

export class ReportView implements vscode.Disposable {
  private text = "";
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly provider = vscode.workspace.registerTextDocumentContentProvider(URI.scheme, {
    onDidChange: this.changed.event,
    provideTextDocumentContent: () => this.text,
  });

  dispose(): void {
    this.provider.dispose();
    this.changed.dispose();
  }

  replace(text: string): void {
    this.text = text;
    this.changed.fire(URI);
  }

  async show(): Promise<void> {
    await vscode.window.showTextDocument(URI);
  }
}

// A webview that may run its own script and style sheet, and load nothing else.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

/** `name` is that of a script in webview/, which asks for its data with any message whenever it loads. */
export class Page<Data> implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private data: Data | undefined;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly name: string,
  ) {}

  dispose(): void {
    this.panel?.dispose();
  }

  show(title: string, data: Data): void {
    this.data = data;
    this.panel ??= this.open(title);
    this.panel.title = title;
    this.panel.reveal(undefined, true);
    void this.panel.webview.postMessage(data);
  }

  private open(title: string): vscode.WebviewPanel {
    const panel = openPanel(this.extension, this.name, title);
    panel.webview.onDidReceiveMessage(() => panel.webview.postMessage(this.data));
    panel.onDidDispose(() => (this.panel = undefined));
    return panel;
  }
}

export function openPanel(
  extension: vscode.Uri,
  name: string,
  title: string,
  { preserveFocus = true, retainContextWhenHidden = false } = {},
): vscode.WebviewPanel {
  const folder = vscode.Uri.joinPath(extension, "dist/webview");
  const panel = vscode.window.createWebviewPanel(
    `wattlens.${name}`,
    title,
    { viewColumn: vscode.ViewColumn.Beside, preserveFocus },
    { enableScripts: true, enableForms: false, localResourceRoots: [folder], retainContextWhenHidden },
  );
  const { webview } = panel;
  const address = (suffix: string) =>
    webview.asWebviewUri(vscode.Uri.joinPath(folder, name + suffix)).toString();
  const nonce = randomUUID();
  const policy = `default-src 'none'; base-uri 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'`;
  webview.html = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link rel="stylesheet" nonce="${nonce}" href="${address(".css")}">
</head>
<body><main></main><script nonce="${nonce}" src="${address(".js")}"></script></body>
</html>`;
  return panel;
}

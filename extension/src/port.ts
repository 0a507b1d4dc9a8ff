// Porting a loop: the server writes the edit, and VS Code previews it.

import * as vscode from "vscode";
import { TextDocumentEdit, type WorkspaceEdit } from "vscode-languageclient/node";

import { refuseWithoutServer } from "./jobs/messages";
import { plainText } from "./plainText";
import type { Server } from "./server";

export const PORT = "wattlens.port";

/** The palette's commands, with their back ends. */
export const PORT_COMMANDS = {
  "wattlens.portToCuda": "cuda",
  "wattlens.portToOpenCL": "opencl",
  "wattlens.offloadWithOpenMP": "openmp",
};

export type PortRequest = [uri: string, line: number, character: number, backend: string, version: number];

interface Proposal {
  edit: WorkspaceEdit;
  report: string[];
}

export class Porter implements vscode.Disposable {
  // Unlike a notification, it stays, keeps its lines and can be copied from.
  // Made on first use, so that the Output view starts with the log alone.
  private reports: vscode.OutputChannel | undefined;

  constructor(private readonly server: Server) {}

  dispose(): void {
    this.reports?.dispose();
  }

  async portAtCursor(backend: string): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return;
    const { line, character } = editor.selection.active;
    await this.port([editor.document.uri.toString(), line, character, backend, editor.document.version]);
  }

  async port(request: PortRequest): Promise<void> {
    const proposal = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: "Writing the port" },
      async () => {
        await this.server.settled();
        return this.server.execute<Proposal | { refusal: string } | null>("wattlens.proposePort", ...request);
      },
    );
    if (proposal === null) return; // The user chose to keep a file.
    if (proposal && "refusal" in proposal) {
      // Without a button, VS Code cuts the message to one line, and the fix comes last.
      void vscode.window.showWarningMessage(plainText(proposal.refusal), "OK");
      return;
    }
    const edit = proposal && (await this.server.asWorkspaceEdit(proposal.edit));
    if (!proposal || !edit) {
      refuseWithoutServer("write a port");
      return;
    }
    if (isOutdated(proposal.edit)) {
      void vscode.window.showWarningMessage("A file changed in the meantime. Ask for the port again.");
      return;
    }
    const source = vscode.Uri.parse(request[0]);
    askForPreview(edit, source, "Port");
    if (!(await vscode.workspace.applyEdit(edit, { isRefactoring: true }))) return;
    // Undo acts on the editor that has the focus, which the preview took.
    await vscode.window.showTextDocument(source);
    this.reports ??= vscode.window.createOutputChannel("wattlens Ports", "plaintext");
    this.reports.replace(`${proposal.report.join("\n")}\n`);
    this.reports.show(true);
  }
}

function isOutdated(edit: WorkspaceEdit): boolean {
  return (edit.documentChanges ?? []).some((change) => {
    if (!TextDocumentEdit.is(change)) return false;
    const uri = vscode.Uri.parse(change.textDocument.uri).toString();
    const open = vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri);
    return open !== undefined && open.version !== (change.textDocument.version ?? open.version);
  });
}

/**
 * VS Code previews an edit only if a part of it needs confirmation, and leaves such parts unticked.
 * So the part that asks is one which does nothing, and which the preview does not list.
 */
export function askForPreview(edit: vscode.WorkspaceEdit, existing: vscode.Uri, label: string): void {
  edit.createFile(existing, { ignoreIfExists: true }, { label, needsConfirmation: true });
}

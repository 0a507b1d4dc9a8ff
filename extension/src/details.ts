// What a click on a lens does.

import * as vscode from "vscode";

export const SHOW_DETAILS = "wattlens.showDetails";

/** Opens the hover of the loop at the place that the server names. */
export async function showDetails(args: unknown[]): Promise<void> {
  const [uri, line, character] = args as [string, number, number];
  const position = new vscode.Position(line, character);
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), {
    selection: new vscode.Range(position, position),
  });
  await vscode.commands.executeCommand("editor.action.showHover");
}

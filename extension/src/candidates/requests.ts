// What the editor's settings add to a request.

import * as vscode from "vscode";

import { table } from "../profile/recipe";

/** A change of any of these may change the candidates. */
export const SETTINGS = [
  ...["device", "sizes", "includePaths", "defines", "callRate", "timeoutMs", "exclude"].map(
    (name) => `wattlens.${name}`,
  ),
  "files.exclude",
  "search.exclude",
];

export const NOT_SET_UP = "wattlens is not set up. Run “wattlens: Restart server” to see why.";

/** The same that the language server gets, so that the figures are the lenses'. */
export function editorSettings(): unknown {
  return vscode.workspace.getConfiguration().get("wattlens");
}

export function localFolders(): vscode.WorkspaceFolder[] {
  return (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === "file");
}

export function foldersToScan(): object[] {
  return localFolders().map(({ uri, name }) => {
    const settings = vscode.workspace.getConfiguration(undefined, uri);
    // As in VS Code's own search, a later `false` takes an earlier pattern back.
    const exclude = {
      ...table(settings.get("files.exclude")),
      ...table(settings.get("search.exclude")),
      ...table(settings.get("wattlens.exclude")),
    };
    return { path: uri.fsPath, name, exclude };
  });
}

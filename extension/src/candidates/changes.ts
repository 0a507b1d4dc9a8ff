// Notices what may change the workspace's candidates. The survey's cache then finds what really did.

import { stat } from "node:fs/promises";
import * as vscode from "vscode";

import { SETTINGS } from "./requests";

const INPUTS = [
  /\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|ipp|tpp|inc|inl|cu|cuh|cl|ocl|toml)$/i,
  /\/(\.gitignore|\.git\/info\/exclude|compile_commands\.json|compile_flags\.txt)$/,
  /\/\.wattlens\/((profiles|measurements)\.sqlite|models\/.*)$/,
];

export interface Watcher {
  /** `file` is undefined for settings and workspace folders. */
  changed: (file?: string) => void;
  /** Whether a surveyed file lies in this folder. */
  knows: (folder: string) => boolean;
}

export function watchChanges({ changed, knows }: Watcher): vscode.Disposable[] {
  const files = vscode.workspace.createFileSystemWatcher("**/*");
  const isInput = ({ path }: vscode.Uri) => INPUTS.some((pattern) => pattern.test(path));
  const written = (uri: vscode.Uri) => {
    if (isInput(uri)) changed(uri.fsPath);
  };
  // A folder that comes or goes is one event, whatever it holds.
  return [
    files,
    files.onDidChange(written),
    vscode.workspace.onDidSaveTextDocument(({ uri }) => {
      written(uri);
    }),
    files.onDidCreate(async (uri) => {
      if (isInput(uri) || (await isVisibleFolder(uri))) changed(uri.fsPath);
    }),
    files.onDidDelete((uri) => {
      // `build` may have held compile_commands.json.
      if (isInput(uri) || /\/(\.wattlens|build)$/.test(uri.path) || knows(uri.fsPath)) changed(uri.fsPath);
    }),
    vscode.workspace.onDidChangeWorkspaceFolders(() => {
      changed();
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (SETTINGS.some((name) => change.affectsConfiguration(name))) changed();
    }),
  ];
}

async function isVisibleFolder(uri: vscode.Uri): Promise<boolean> {
  if (/\/(\.git|node_modules)\//.test(uri.path)) return false;
  return (await stat(uri.fsPath).catch(() => undefined))?.isDirectory() ?? false;
}

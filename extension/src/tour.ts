// The walkthrough's commands. They work on a copy of the examples, in a window of its own, so that no
// setting, port or profile lands in the user's project.

import { existsSync } from "node:fs";
import { cp, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";

import type { Server } from "./server";

const FILE = "image_filter.c";
/** Activates the extension in the new window, and tells it to go on with the walkthrough. */
const ARRIVING = ".wattlens-tour";
const POLL_MS = 200;
const POLLS = 50;

/** What a step's button does. */
interface Stop {
  /** Where the cursor goes. */
  text?: RegExp;
  selects?: boolean;
  command?: string;
  /** The source's share of the width afterwards. */
  share?: number;
  keepsSideBar?: boolean;
}

const STOPS: Partial<Record<string, Stop>> = {
  lens: { text: /for \(/, command: "editor.action.showHover" },
  edit: { text: /(?<=values\[i\] \+= )values\[i - 1\]/, selects: true },
  device: { text: /for \(/, command: "wattlens.selectDevice" },
  port: { text: /for \(/, command: "wattlens.portToCuda" },
  profile: { text: /for \(/, command: "wattlens.profile" },
  measure: { text: /for \(/, command: "wattlens.measure" },
  tree: { command: "wattlens.candidates.focus", share: 0.6, keepsSideBar: true },
  decide: { command: "wattlens.showDecisions", share: 0.25 },
};

export class Tour {
  private readonly folder: string;

  constructor(
    private readonly server: Server,
    private readonly context: vscode.ExtensionContext,
  ) {
    this.folder = path.join(context.globalStorageUri.fsPath, "wattlens-example");
  }

  register(): vscode.Disposable[] {
    void this.arrive();
    return [
      vscode.commands.registerCommand("wattlens.getStarted", () => this.showWalkthrough()),
      vscode.commands.registerCommand("wattlens.openExample", (stop?: unknown) => this.open(String(stop))),
    ];
  }

  private get isHere(): boolean {
    return vscode.workspace.workspaceFolders?.some(({ uri }) => uri.fsPath === this.folder) ?? false;
  }

  private async open(stop: string): Promise<void> {
    // The user's edits stay; a file that was deleted comes back.
    await cp(this.context.asAbsolutePath("dist/example"), this.folder, { recursive: true, force: false });
    if (this.isHere) return this.goTo(stop);
    await writeFile(path.join(this.folder, ARRIVING), "");
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const hasFiles = tabs.some(({ input }) => input instanceof vscode.TabInputText);
    const isInUse = hasFiles || vscode.workspace.workspaceFolders !== undefined;
    const where = isInUse ? { forceNewWindow: true } : { forceReuseWindow: true };
    await vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(this.folder), where);
  }

  private async arrive(): Promise<void> {
    const mark = path.join(this.folder, ARRIVING);
    if (!this.isHere || !existsSync(mark)) return;
    await rm(mark, { force: true });
    await this.showExample();
    await this.showWalkthrough();
    await giveSource(0.7); // A lens is long.
  }

  private async showWalkthrough(): Promise<void> {
    const { executeCommand } = vscode.commands;
    const walkthrough = `${this.context.extension.id}#tour`;
    const firstStep = `${walkthrough}#example`;
    // A young window does not know the walkthrough yet, and would show its own. Until then this call fails.
    const isKnown = () =>
      executeCommand("welcome.markStepIncomplete", firstStep).then(
        () => true,
        () => false,
      );
    for (let poll = 0; poll < POLLS && !(await isKnown()); poll++) await sleep(POLL_MS);
    if (this.isHere) await executeCommand("welcome.markStepComplete", firstStep);
    await executeCommand("workbench.action.openWalkthrough", walkthrough, this.isHere);
  }

  private showExample(): Thenable<vscode.TextEditor> {
    const uri = vscode.Uri.file(path.join(this.folder, FILE));
    return vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.One, preview: false });
  }

  private async goTo(name: string): Promise<void> {
    const editor = await this.showExample();
    const { document } = editor;
    const stop = STOPS[name];
    // The text is the user's by now, so the place may be gone.
    const found = stop?.text?.exec(document.getText());
    if (found) {
      const end = found.index + (stop?.selects ? found[0].length : 0);
      editor.selection = new vscode.Selection(document.positionAt(found.index), document.positionAt(end));
      editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenter);
    }
    if (stop) await vscode.commands.executeCommand("setContext", `wattlens.tour.${name}`, true);
    if (!stop?.command) return;
    await this.server.settled();
    await vscode.commands.executeCommand(stop.command);
    if (stop.share) await giveSource(stop.share, stop.keepsSideBar);
  }
}

async function giveSource(share: number, keepsSideBar = false): Promise<void> {
  const { executeCommand } = vscode.commands;
  if (!keepsSideBar) await executeCommand("workbench.action.closeSidebar");
  await executeCommand("workbench.action.closePanel");
  await executeCommand("vscode.setEditorLayout", {
    orientation: 0,
    groups: [{ size: share }, { size: 1 - share }],
  });
}

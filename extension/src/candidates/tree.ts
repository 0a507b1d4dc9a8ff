// The tree "Offload candidates".

import path from "node:path";
import * as vscode from "vscode";

import type { Candidate, Survey } from "../../../server/wattlens/report/html/page/data";
import {
  placeOf,
  ranked,
  statusOf,
  type Trouble,
  troubles,
} from "../../../server/wattlens/report/html/page/ranking.js";
import { plainText } from "../plainText";
import { localFolders } from "./requests";
import type { WorkspaceSurvey } from "./survey";

const VIEW = "wattlens.candidates";
export const OPEN_CANDIDATE = "wattlens.openCandidate";

/** A candidate's item has its id. */
class Item extends vscode.TreeItem {
  children: Item[] = [];

  constructor(label: string, more: Partial<Item>) {
    super(label);
    Object.assign(this, more);
  }
}

export class CandidateTree implements vscode.TreeDataProvider<Item>, vscode.Disposable {
  private items: Item[] = [];
  private shownFiles = "";
  private endProgress: (() => void) | undefined;
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView(VIEW, { treeDataProvider: this });

  constructor(survey: WorkspaceSurvey) {
    survey.onDidChange((found) => {
      this.show(found);
    });
    this.view.onDidChangeVisibility(({ visible }) => {
      survey.setShown(this, visible);
    });
    survey.setShown(this, this.view.visible);
  }

  dispose(): void {
    this.endProgress?.();
    this.view.dispose();
  }

  getChildren(parent?: Item): Item[] {
    return parent?.children ?? this.items;
  }

  getTreeItem(item: Item): Item {
    return item;
  }

  private show(survey: Survey): void {
    const noFolder = "Open a folder to see the loops that are worth moving to the GPU.";
    this.view.message = localFolders().length ? plainText(statusOf(survey)) : noFolder;
    this.showProgress(survey.state === "reading");
    // A refresh closes the tooltip that the user is reading.
    if (this.shownFiles === (this.shownFiles = JSON.stringify(survey.files))) return;
    this.items = [
      ...ranked(survey).map(candidateItem),
      ...troubles(survey, "wattlens.includePaths").map(troubleItem),
    ];
    this.changed.fire(undefined);
  }

  private showProgress(isReading: boolean): void {
    if (isReading === (this.endProgress !== undefined)) return;
    void vscode.commands.executeCommand("setContext", "wattlens.isReadingCandidates", isReading);
    this.endProgress?.();
    this.endProgress = undefined;
    if (!isReading) return;
    const ended = new Promise<void>((resolve) => (this.endProgress = resolve));
    void vscode.window.withProgress({ location: { viewId: VIEW } }, () => ended);
  }
}

function candidateItem(candidate: Candidate, index: number): Item {
  const { id, text, line, gain, isCold } = candidate;
  const icon = gain ? (isCold ? "circle-slash" : "zap") : "warning";
  const label = `${index + 1}. ${candidate.function}`;
  return new Item(label, {
    id,
    description: [
      text.gain,
      `${path.basename(candidate.path)}:${line}`,
      text.evidence,
      ...candidate.tags,
    ].join(" · "),
    tooltip: `${placeOf(candidate)}\n${text.summary}${text.saves && `\nOne call saves ${text.saves}.`}`,
    iconPath: new vscode.ThemeIcon(icon),
    contextValue: "candidate",
    accessibilityInformation: { label: `${label}, ${placeOf(candidate)}, ${text.summary}` },
    command: { command: OPEN_CANDIDATE, title: "Open the loop", arguments: [id] },
  });
}

function troubleItem({ key, title, files }: Trouble): Item {
  const children = files.map(({ path, label, text }) => {
    const command = { command: "vscode.open", title: "Open the file", arguments: [vscode.Uri.file(path)] };
    return new Item(label, { description: text, tooltip: `${label}: ${text}`, command });
  });
  const collapsibleState = vscode.TreeItemCollapsibleState.Collapsed;
  return new Item(title, { id: key, iconPath: new vscode.ThemeIcon("warning"), collapsibleState, children });
}

// The tree "Offload candidates".

import path from "node:path";
import * as vscode from "vscode";

import type { Candidate, Survey, SurveyedFile } from "../../../server/wattlens/report/html/page/data";
import { counted, placeOf, ranked, statusOf } from "../../../server/wattlens/report/html/page/ranking.js";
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
    this.items = [...ranked(survey).map(candidateItem), ...problemItems(survey.files)];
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

function problemItems(files: SurveyedFile[]): Item[] {
  const children = files.flatMap(({ path, label, problem }) => {
    const command = { command: "vscode.open", title: "Open the file", arguments: [vscode.Uri.file(path)] };
    return problem
      ? [new Item(label, { id: path, description: problem, tooltip: `${label}: ${problem}`, command })]
      : [];
  });
  const group = new Item(`${counted(children.length, "file")} could not be analysed`, {
    id: "problems",
    iconPath: new vscode.ThemeIcon("warning"),
    collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
    children,
  });
  return children.length ? [group] : [];
}

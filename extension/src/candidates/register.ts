// Joins the survey, its tree and the decision view, and gives them their commands.

import * as vscode from "vscode";

import { DecisionPanel } from "../decision/panel";
import type { Server } from "../server";
import { WorkspaceSurvey } from "./survey";
import { CandidateTree, OPEN_CANDIDATE } from "./tree";

export function registerCandidates(server: Server, extension: vscode.Uri): { dispose: () => void }[] {
  const survey = new WorkspaceSurvey(server);
  const panel = new DecisionPanel(server, survey, extension);
  const { registerCommand } = vscode.commands;
  return [
    survey,
    panel,
    new CandidateTree(survey),
    registerCommand("wattlens.showDecisions", () => {
      panel.show();
    }),
    registerCommand("wattlens.showCandidate", (item?: vscode.TreeItem) => {
      panel.show(item?.id);
    }),
    registerCommand(OPEN_CANDIDATE, (id: string) => {
      panel.select(id);
      return panel.openLoop(id, false);
    }),
    registerCommand("wattlens.refreshCandidates", () => {
      survey.refresh();
    }),
    registerCommand("wattlens.stopCandidates", () => {
      survey.cancel();
    }),
  ];
}

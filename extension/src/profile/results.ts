// What the user is told when a profile ends, or cannot start.

import * as vscode from "vscode";

import { plainText } from "../plainText";
import { firstError, type Result } from "./job";
import type { ReportView } from "./report";

export const SHOW_OUTPUT = "Show Output";

export async function explainResult(
  result: Result,
  output: vscode.OutputChannel,
  report: ReportView,
  chooseAgain: (() => Promise<void>) | undefined,
): Promise<void> {
  const { showErrorMessage, showInformationMessage, showWarningMessage } = vscode.window;
  if (result.kind === "cancelled") {
    output.appendLine("\nCancelled.");
  } else if (result.kind === "error") {
    output.appendLine(`\n${result.report}${result.log}\nwattlens: ${result.message}`);
    const message = plainText(sentences(`wattlens: ${result.message}`, firstError(result.log)));
    const choice = await showErrorMessage(
      message,
      SHOW_OUTPUT,
      ...(chooseAgain ? ["Choose What to Profile"] : []),
    );
    if (choice === SHOW_OUTPUT) output.show(true);
    else if (choice) await chooseAgain?.();
  } else {
    output.append(`\n${result.report}`);
    report.replace(result.report);
    const reasons = result.partial.join("; ");
    const choice = await (reasons
      ? showWarningMessage(
          plainText(sentences(`The profile is partial: ${reasons}`, result.message)),
          "Show Report",
        )
      : showInformationMessage(plainText(result.message), "Show Report"));
    if (choice) await report.show();
  }
}

export async function refuseUntrusted(): Promise<void> {
  const choice = await vscode.window.showWarningMessage(
    "Profiling builds and runs this workspace's code, so wattlens does it only in a workspace that you trust.",
    "Manage Workspace Trust",
  );
  if (choice) await vscode.commands.executeCommand("workbench.trust.manage");
}

function sentences(first: string, second: string | undefined): string {
  return second ? `${first.replace(/\.$/, "")}. ${second}` : first;
}

// What the user is told when a job fails, or cannot start.

import * as vscode from "vscode";

import { plainText } from "../plainText";
import { firstError, type Result } from "./job";

/** Buttons, by their labels. */
export type Actions = Record<string, () => unknown>;

const SHOW = {
  information: vscode.window.showInformationMessage,
  warning: vscode.window.showWarningMessage,
  error: vscode.window.showErrorMessage,
};

/** Returns when the message is gone, and what its button started has ended. */
export async function tell(level: keyof typeof SHOW, message: string, actions: Actions): Promise<void> {
  const choice = await SHOW[level](plainText(message), ...Object.keys(actions));
  if (choice) await actions[choice]?.();
}

export function refuse(message: string): void {
  void tell("warning", message, {});
}

export function refuseWithoutServer(task: string): void {
  void tell("warning", `The wattlens server is not running, so it cannot ${task}.`, {
    "Restart Server": () => vscode.commands.executeCommand("wattlens.restartServer"),
  });
}

export async function explainFailure(
  { message, log }: Pick<Extract<Result, { kind: "error" }>, "message" | "log">,
  output: vscode.OutputChannel,
  actions: Actions = {},
): Promise<void> {
  output.appendLine(`\n${log}\nwattlens: ${message}`);
  await tell("error", sentences(`wattlens: ${message}`, firstError(log)), { ...showing(output), ...actions });
}

export function showing(output: vscode.OutputChannel): Actions {
  return {
    "Show Output": () => {
      output.show(true);
    },
  };
}

export function sentences(first: string, second: string | undefined): string {
  return second ? `${first.replace(/\.$/, "")}. ${second}` : first;
}

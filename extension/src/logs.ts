import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";

const POLL_MS = 500;
const POLLS = 120;

/**
 * A window learns of log channels only once it is idle after starting, and drops a request to show one until
 * then. Each channel that it knows has a command of its own, which tells when to ask again.
 */
export async function showLog(log: vscode.LogOutputChannel, extensionId: string): Promise<void> {
  const prefix = `workbench.action.output.show.${extensionId}.`;
  log.show();
  for (let poll = 0; poll < POLLS; poll++) {
    if ((await vscode.commands.getCommands(true)).some((name) => name.startsWith(prefix))) {
      log.show();
      return;
    }
    await sleep(POLL_MS);
  }
}

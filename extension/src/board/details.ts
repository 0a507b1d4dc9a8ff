// The page of a loop's latest measurement, with its power trace.

import * as vscode from "vscode";

import { refuse, refuseWithoutServer } from "../jobs/messages";
import { fileEditor } from "../jobs/workspace";
import { Page } from "../page";
import type { Server } from "../server";
import { type LensArguments, loopAtCursor } from "./loops";
import type { Details } from "./measurement";

export class DetailsView implements vscode.Disposable {
  private readonly page: Page<Details>;

  constructor(
    private readonly server: Server,
    extension: vscode.Uri,
  ) {
    this.page = new Page(extension, "trace");
  }

  dispose(): void {
    this.page.dispose();
  }

  /** A lens names its loop. The palette gives nothing, and the context menu a Uri. */
  async showFrom(args: unknown[]): Promise<void> {
    if (typeof args[0] === "string") return this.show(...(args as LensArguments));
    const loop = await loopAtCursor(this.server, fileEditor());
    if (loop) await this.show(vscode.Uri.file(loop.file).toString(), loop.line, loop.column);
    else refuse("Put the cursor in a loop that has been measured.");
  }

  /** Both count from 1. */
  async show(uri: string, line: number, column?: number): Promise<void> {
    const details = await this.server.request<Details | null>("wattlens/measurement", { uri, line, column });
    if (details) this.page.show(details.trace ? "Power trace" : "Measurement", details);
    else if (details === null) refuse("No measurement is stored for that loop.");
    else refuseWithoutServer("show the measurement");
  }
}

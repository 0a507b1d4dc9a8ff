// Asks for one loop's details, from a process that stays warm while the view is open.

import * as vscode from "vscode";

import type { Answer, Candidate, Edits } from "../../../server/wattlens/report/html/page/data";
import { editorSettings, NOT_SET_UP } from "../candidates/requests";
import { Surveyor } from "../candidates/surveyor";
import { placeOf } from "../jobs/workspace";
import type { Command } from "../launch";
import type { Server } from "../server";

export class Detailer implements vscode.Disposable {
  private running: { program: Command; surveyor: Surveyor } | undefined;
  private queue: Promise<unknown> = Promise.resolve();
  private latest = new AbortController();

  constructor(private readonly server: Server) {}

  dispose(): void {
    this.latest.abort();
    this.running?.surveyor.dispose();
    this.running = undefined;
  }

  /** One that is overtaken while it waits is never worked out, so holding an arrow key costs little. */
  of(candidate: Candidate, edits: Edits): Promise<Answer> {
    this.latest.abort();
    const { signal } = (this.latest = new AbortController());
    const answer = this.queue.then(() => this.ask(candidate, edits, signal));
    this.queue = answer;
    return answer;
  }

  private async ask(
    { path, line, column, nth }: Candidate,
    sizes: Edits,
    signal: AbortSignal,
  ): Promise<Answer> {
    const program = await this.server.program(signal);
    if (signal.aborted) return { error: "Another loop was chosen." };
    if (!program) return { error: NOT_SET_UP };
    if (this.running?.program !== program || this.running.surveyor.isGone) {
      this.running?.surveyor.dispose();
      this.running = { program, surveyor: new Surveyor(program) };
    }
    const place = { root: placeOf(vscode.Uri.file(path))?.root, path, line, column, nth };
    const request = { ask: "details", settings: editorSettings(), ...place, sizes };
    const { details = null, error } = await this.running.surveyor.ask(request);
    return error === undefined ? { details } : { error };
  }
}

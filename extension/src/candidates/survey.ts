// The workspace's candidates. They are kept fresh only while something shows them.

import path from "node:path";
import * as vscode from "vscode";

import type { Survey, SurveyedFile } from "../../../server/wattlens/report/html/page/data";
import type { Command } from "../launch";
import type { Server } from "../server";
import { watchChanges } from "./changes";
import { editorSettings, foldersToScan, NOT_SET_UP } from "./requests";
import { type Message, Surveyor } from "./surveyor";

const SETTLE_MS = 300;
const REDRAW_MS = 700;
// More deaths in a row than this are no fault of the files.
const MOST_DEATHS = 5;

export class WorkspaceSurvey implements vscode.Disposable {
  private readonly files = new Map<string, SurveyedFile>();
  /** Those that ended the process. They are tried again once they, or the settings, change. */
  private readonly givenUp = new Set<string>();
  private readonly touched = new Set<string>();
  private readonly viewers = new Set<object>();
  private progress: Pick<Survey, "state" | "done" | "total" | "error"> = {
    state: "reading",
    done: 0,
    total: 0,
  };
  private scanning = new AbortController();
  private redraw: NodeJS.Timeout | undefined;
  private readonly changed = new vscode.EventEmitter<Survey>();
  private readonly subscriptions: vscode.Disposable[];
  readonly onDidChange = this.changed.event;

  constructor(private readonly server: Server) {
    let state = server.state;
    this.subscriptions = [
      ...watchChanges({
        changed: (file) => {
          if (file) this.touched.add(file);
          if (file) this.givenUp.delete(file);
          else this.givenUp.clear();
          this.update(SETTLE_MS);
        },
        knows: (folder) => [...this.files.keys()].some((file) => file.startsWith(folder + path.sep)),
      }),
      // A restart may bring another installation, or the first.
      server.onDidChange(() => {
        if (state === server.state || (state = server.state) !== "running") return;
        this.givenUp.clear();
        this.update(SETTLE_MS);
      }),
    ];
  }

  get current(): Survey {
    const files = [...this.files.values()];
    return {
      ...this.progress,
      loops: files.reduce((sum, file) => sum + file.loops, 0),
      files: files.filter((file) => file.candidates.length > 0 || (file.problem ?? file.missingHeader)),
    };
  }

  dispose(): void {
    this.scanning.abort();
    clearTimeout(this.redraw);
    for (const one of this.subscriptions) one.dispose();
  }

  /** Coming into sight reads again, which also finds changes that no watcher reports. */
  setShown(viewer: object, isShown: boolean): void {
    const wasShown = this.viewers.size > 0;
    if (isShown) this.viewers.add(viewer);
    else this.viewers.delete(viewer);
    if (isShown && !wasShown) this.update(0);
  }

  refresh(): void {
    this.givenUp.clear();
    void this.scan(0);
  }

  /** It stays stopped until `refresh`. */
  cancel(): void {
    if (this.progress.state !== "reading") return;
    this.scanning.abort();
    this.report({ ...this.progress, state: "cancelled" });
  }

  private update(delayMs: number): void {
    if (this.viewers.size > 0 && this.progress.state !== "cancelled") void this.scan(delayMs);
  }

  /** The last results stay on show until each is replaced. */
  private async scan(delayMs: number): Promise<void> {
    this.scanning.abort();
    const { signal } = (this.scanning = new AbortController());
    const isOvertaken = () => signal.aborted;
    await new Promise((resolve) => setTimeout(resolve, delayMs));
    if (isOvertaken()) return;
    this.report({ state: "reading", done: 0, total: this.progress.total });
    const program = await this.server.program(signal);
    if (isOvertaken()) return;
    const error = program ? await this.readAll(program, signal) : NOT_SET_UP;
    if (isOvertaken()) return;
    this.touched.clear();
    this.report(error ? { ...this.progress, state: "failed", error } : { ...this.progress, state: "done" });
  }

  /** Goes on past a file that ends the process. Gives why it could not finish, if it could not. */
  private async readAll(program: Command, signal: AbortSignal): Promise<string | undefined> {
    const read = new Set(this.givenUp);
    for (let deaths = 1; ; deaths++) {
      let listed: NonNullable<Message["files"]> = [];
      const surveyor = new Surveyor(program, "--background");
      const stop = surveyor.dispose.bind(surveyor);
      signal.addEventListener("abort", stop);
      const request = { folders: foldersToScan(), first: [...this.touched], skip: [...read] };
      const last = await surveyor.ask({ ask: "scan", settings: editorSettings(), ...request }, (message) => {
        if (signal.aborted) return;
        if (message.files) this.keepOnly((listed = message.files), read);
        if (!message.file) return;
        deaths = 1;
        read.add(message.file.path);
        this.take(message.file);
      });
      signal.removeEventListener("abort", stop);
      stop();
      const culprit = listed.find((file) => !read.has(file.path));
      const isFault = deaths > MOST_DEATHS && !last.isOutOfTime;
      if (signal.aborted || !last.isGone || !culprit || isFault) return last.error;
      read.add(culprit.path);
      this.givenUp.add(culprit.path);
      this.take({ ...culprit, loops: 0, candidates: [], problem: last.error ?? "" });
    }
  }

  private keepOnly(listed: { path: string }[], read: Set<string>): void {
    const paths = new Set(listed.map((file) => file.path));
    for (const known of this.files.keys()) if (!paths.has(known)) this.files.delete(known);
    const done = [...read].filter((file) => paths.has(file)).length;
    this.report({ state: "reading", done, total: paths.size });
  }

  private take(file: SurveyedFile): void {
    this.files.set(file.path, file);
    this.progress.done++;
    this.redraw ??= setTimeout(() => {
      this.report(this.progress);
    }, REDRAW_MS);
  }

  private report(progress: WorkspaceSurvey["progress"]): void {
    clearTimeout(this.redraw);
    [this.progress, this.redraw] = [progress, undefined];
    this.changed.fire(this.current);
  }
}

// The server's life: start, restart, recovery, and what to say when it cannot run.

import { once } from "node:events";
import * as vscode from "vscode";
import type { LanguageClientOptions, WorkspaceEdit } from "vscode-languageclient/node";

import { Connection } from "./connection";
import { Crashes, describe, type Ending, givingUp } from "./crashes";
import { disownEnvironments } from "./environment";
import { type Actions, tell } from "./jobs/messages";
import { type Command, environmentsOf, wattlensCommand } from "./launch";
import { showLog } from "./logs";
import { NeedsWslError, SetupError } from "./setupError";

export const DOCUMENTS = ["c", "cpp", "cuda-cpp", "opencl"].flatMap((language) =>
  ["file", "untitled"].map((scheme) => ({ language, scheme })),
);

const PROGRAM_SETTINGS = ["wattlens.serverPath", "wattlens.pythonPath"];
const OPEN_SETTINGS: Actions = {
  "Open Settings": () =>
    vscode.commands.executeCommand("workbench.action.openSettings", "@ext:wattlens.wattlens path"),
};
const GET_WSL: Actions = {
  "Show the WSL Extension": () =>
    vscode.commands.executeCommand("extension.open", "ms-vscode-remote.remote-wsl"),
};

/** The server's commands that the extension carries out itself, by name. */
export type Overrides = Partial<Record<string, (args: unknown[]) => Promise<void>>>;

export class Server {
  /** It is idle until something needs it, since a TOML file also activates the extension. */
  state: "idle" | "starting" | "running" | "stopped" = "idle";
  private connection: Connection | undefined;
  private installed: Command | undefined;
  private restarting = Promise.resolve();
  private attempt = new AbortController();
  private crashes = new Crashes();
  private readonly changed = new vscode.EventEmitter<void>();
  /** The state changed, or a file has new findings. */
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
    private readonly overrides: Overrides,
  ) {}

  /** Starts it with the first source file, and again when what chooses its program changes. */
  watch(): vscode.Disposable[] {
    const { workspace } = vscode;
    const wakeFor = (document: vscode.TextDocument) => {
      if (vscode.languages.match(DOCUMENTS, document)) void this.settled();
    };
    workspace.textDocuments.forEach(wakeFor);
    return [
      workspace.onDidOpenTextDocument(wakeFor),
      workspace.onDidChangeConfiguration((change) => {
        const isChanged = PROGRAM_SETTINGS.some((name) => change.affectsConfiguration(name));
        if (isChanged && this.state !== "idle") void this.restart();
      }),
      // The only Python may be in the workspace.
      workspace.onDidGrantWorkspaceTrust(() => this.state === "stopped" && this.restart()),
    ];
  }

  restart(): Promise<void> {
    this.crashes = new Crashes();
    return this.relaunch();
  }

  /** The installation that the server runs from, once a setup under way has ended. */
  async program(signal: AbortSignal): Promise<Command | undefined> {
    await Promise.race([this.settled(), once(signal, "abort")]);
    return this.installed;
  }

  /** Runs one of the server's commands. Gives undefined if the server is not running. */
  async execute<Result>(command: string, ...args: unknown[]): Promise<Result | undefined> {
    return this.request<Result>("workspace/executeCommand", { command, arguments: args });
  }

  /** Gives undefined if the server is not running. */
  async request<Result>(method: string, parameters: object): Promise<Result | undefined> {
    if (this.state !== "running") return undefined;
    return this.connection?.client.sendRequest<Result>(method, parameters);
  }

  /** Starts it if it is idle, and returns once every start under way has ended, well or not. */
  async settled(): Promise<void> {
    if (this.state === "idle") void this.restart();
    for (let awaited; awaited !== this.restarting;) await (awaited = this.restarting);
  }

  async asWorkspaceEdit(edit: WorkspaceEdit): Promise<vscode.WorkspaceEdit | undefined> {
    return this.connection?.client.protocol2CodeConverter.asWorkspaceEdit(edit);
  }

  async dispose(): Promise<void> {
    this.attempt.abort();
    await this.stop();
  }

  /** Starts queue up, so that two servers never run at once. Each cuts short the one before. */
  private relaunch(): Promise<void> {
    this.attempt.abort();
    const { signal } = (this.attempt = new AbortController());
    this.enter("starting");
    this.restarting = this.restarting.then(async () => {
      await this.stop();
      this.installed = undefined;
      try {
        await this.start(signal);
      } catch (error) {
        if (!signal.aborted) this.explain(error);
      }
    });
    return this.restarting;
  }

  private async start(signal: AbortSignal): Promise<void> {
    const program = (this.installed = await wattlensCommand(this.context, this.log, signal));
    signal.throwIfAborted();
    this.log.info(`Starting ${[program.command, ...program.args].join(" ")} serve`);
    const connection = (this.connection = new Connection(program, this.clientOptions()));
    void connection.ended.then((ending) => {
      if (!signal.aborted) this.recover(ending, program);
    });
    if ((await connection.start(signal)) && !signal.aborted) this.enter("running");
  }

  private async stop(): Promise<void> {
    const { connection } = this;
    this.connection = undefined;
    await connection?.stop();
  }

  private recover(ending: Ending, { wheel }: Command): void {
    this.log.warn(`The server ${describe(ending)}.`);
    if (this.crashes.allowsRestart()) {
      void this.relaunch();
      return;
    }
    const reinstall = async () => {
      await disownEnvironments(environmentsOf(this.context));
      await this.restart();
    };
    const remedy: Actions = wheel ? { Reinstall: reinstall } : OPEN_SETTINGS;
    this.giveUp(givingUp(ending, !wheel), { ...this.usualActions(), ...remedy });
  }

  private clientOptions(): LanguageClientOptions {
    return {
      documentSelector: DOCUMENTS,
      outputChannel: this.log,
      initializationOptions: () => ({
        ...vscode.workspace.getConfiguration().get<object>("wattlens"),
        offersProfile: true,
        offersMeasure: true,
        offersCompare: true,
        offersTune: true,
      }),
      // eslint-disable-next-line @typescript-eslint/no-deprecated -- pushing saves a round trip per change
      synchronize: { configurationSection: "wattlens" },
      middleware: {
        executeCommand: (command, args: unknown[], next) =>
          this.overrides[command]?.(args) ?? (next(command, args) as unknown),
        handleDiagnostics: (uri, diagnostics, next) => {
          next(uri, diagnostics);
          this.changed.fire();
        },
        provideDiagnostics: async (document, previousResultId, token, next) => {
          const report = await next(document, previousResultId, token);
          this.changed.fire();
          return report;
        },
      },
    };
  }

  private enter(state: Server["state"]): void {
    this.state = state;
    this.changed.fire();
  }

  private explain(error: unknown): void {
    const message =
      error instanceof SetupError ? error.message : `wattlens could not start its server: ${String(error)}`;
    this.giveUp(
      message,
      error instanceof NeedsWslError ? GET_WSL : { ...this.usualActions(), ...OPEN_SETTINGS },
    );
  }

  private giveUp(message: string, actions: Actions): void {
    this.enter("stopped");
    this.log.error(message);
    void tell("error", message, actions);
  }

  private usualActions(): Actions {
    return {
      "Try Again": () => this.restart(),
      "Show Logs": () => showLog(this.log, this.context.extension.id),
    };
  }
}

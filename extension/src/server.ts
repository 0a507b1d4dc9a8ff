// The language client's life: start, restart, stop, and what to say when it cannot start.

import { once } from "node:events";
import { homedir } from "node:os";
import * as vscode from "vscode";
import {
  LanguageClient,
  type LanguageClientOptions,
  State,
  type WorkspaceEdit,
} from "vscode-languageclient/node";

import { type Command, wattlensCommand } from "./launch";
import { showLog } from "./logs";
import { plainText } from "./plainText";
import { SetupError } from "./setupError";

export const DOCUMENTS = ["c", "cpp", "cuda-cpp", "opencl"].flatMap((language) =>
  ["file", "untitled"].map((scheme) => ({ language, scheme })),
);

/** The server's commands that the extension carries out itself, by name. */
export type Overrides = Partial<Record<string, (args: unknown[]) => Promise<void>>>;

export class Server {
  state: "starting" | "running" | "stopped" = "starting";
  private client: LanguageClient | undefined;
  private installed: Command | undefined;
  private restarting = Promise.resolve();
  private attempt = new AbortController();
  private readonly changed = new vscode.EventEmitter<void>();
  /** The state changed, or a file has new findings. */
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
    private readonly overrides: Overrides,
  ) {}

  /** Restarts queue up, so that two servers never run at once. Each cuts short an install under way. */
  restart(): Promise<void> {
    this.attempt.abort();
    const { signal } = (this.attempt = new AbortController());
    this.restarting = this.restarting.then(async () => {
      await this.stop();
      this.installed = undefined;
      this.enter("starting");
      try {
        await this.start(signal);
      } catch (error) {
        this.enter("stopped");
        if (!signal.aborted) void this.explain(error);
      }
    });
    return this.restarting;
  }

  /** The installation that the server runs from, once a setup under way has ended. */
  async program(signal: AbortSignal): Promise<Command | undefined> {
    await Promise.race([this.restarting, once(signal, "abort")]);
    return this.installed;
  }

  /** Runs one of the server's commands. Gives undefined if the server is not running. */
  async execute<Result>(command: string, ...args: unknown[]): Promise<Result | undefined> {
    return this.request<Result>("workspace/executeCommand", { command, arguments: args });
  }

  /** Gives undefined if the server is not running. */
  async request<Result>(method: string, parameters: object): Promise<Result | undefined> {
    if (this.state !== "running") return undefined;
    return this.client?.sendRequest<Result>(method, parameters);
  }

  /** Returns once a start under way has ended, well or not. */
  async settled(): Promise<void> {
    await this.restarting;
  }

  async asWorkspaceEdit(edit: WorkspaceEdit): Promise<vscode.WorkspaceEdit | undefined> {
    return this.client?.protocol2CodeConverter.asWorkspaceEdit(edit);
  }

  async dispose(): Promise<void> {
    this.attempt.abort();
    await this.stop();
  }

  private async start(signal: AbortSignal): Promise<void> {
    this.installed = await wattlensCommand(this.context, this.log, signal);
    const { command } = this.installed;
    const args = [...this.installed.args, "serve"];
    this.log.info(`Starting ${[command, ...args].join(" ")}`);
    // By default the server would start in the workspace, whose files must never be run.
    const executable = { command, args, options: { cwd: homedir() } };
    this.client = new LanguageClient("wattlens", executable, this.clientOptions());
    this.client.onDidChangeState(({ newState }) => {
      this.enter(
        newState === State.Running ? "running" : newState === State.Starting ? "starting" : "stopped",
      );
    });
    await this.client.start();
  }

  private async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    if (!client?.isRunning()) return;
    await client.dispose().catch((error: unknown) => {
      this.log.warn(`The server did not stop cleanly: ${String(error)}`);
    });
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

  private async explain(error: unknown): Promise<void> {
    const message =
      error instanceof SetupError ? error.message : `wattlens could not start its server: ${String(error)}`;
    this.log.error(message);
    const choice = await vscode.window.showErrorMessage(
      plainText(message),
      "Try Again",
      "Show Logs",
      "Open Settings",
    );
    if (choice === "Try Again") await this.restart();
    if (choice === "Show Logs") await showLog(this.log, this.context.extension.id);
    if (choice === "Open Settings") {
      await vscode.commands.executeCommand("workbench.action.openSettings", "@ext:wattlens.wattlens path");
    }
  }
}

import * as vscode from "vscode";

import { BoardCommands } from "./board/commands";
import { DetailsView } from "./board/details";
import { Hosts } from "./board/hosts";
import { Offers } from "./board/offers";
import { Outcomes } from "./board/outcomes";
import { registerCandidates } from "./candidates/register";
import { SHOW_DETAILS, showDetails } from "./details";
import { DeviceStatus, selectDevice } from "./devices";
import { ReportView } from "./jobs/report";
import { Runner } from "./jobs/runner";
import { LanguageStatus } from "./languageStatus";
import { showLog } from "./logs";
import { PORT, PORT_COMMANDS, Porter, type PortRequest } from "./port";
import { Chooser } from "./profile/choice";
import { PROFILE_COMMANDS, Profiler } from "./profile/profiler";
import { Comparison } from "./ranking/comparison";
import { locateSchemas, type Manifest } from "./schema";
import { Server } from "./server";
import { Tour } from "./tour";
import { Retraining } from "./training/retraining";
import { Tuner } from "./tuning/tuner";

/** What has processes to end, which `context.subscriptions` would not wait for. */
let owners: { dispose: () => Promise<void> }[] = [];

export function activate(context: vscode.ExtensionContext): void {
  const manifest = context.extension.packageJSON as Manifest;
  locateSchemas(manifest, context.extensionPath);
  const log = vscode.window.createOutputChannel("wattlens", { log: true });
  const started: Server = new Server(context, log, {
    [SHOW_DETAILS]: showDetails,
    [PORT]: (args) => porter.port(args as PortRequest),
  });
  const porter = new Porter(started);
  const runner = new Runner(started);
  const reports = new ReportView();
  const chooser = new Chooser(context.workspaceState);
  const profiler = new Profiler(runner, chooser, reports);
  const details = new DetailsView(started, context.extensionUri);
  const hosts = new Hosts(runner, reports);
  const retraining = new Retraining(started, runner, context);
  const outcomes = new Outcomes(details, new Offers(started, context.globalState), retraining);
  const comparison = new Comparison(started, context.extensionUri);
  const tuner = new Tuner(runner, context.extensionUri);
  owners = [runner, started];
  context.subscriptions.push(
    log,
    porter,
    reports,
    details,
    ...new BoardCommands({ server: started, runner, chooser, hosts, outcomes, retraining, tuner }).register(),
    ...retraining.register(),
    ...registerCandidates(started, context.extensionUri),
    vscode.commands.registerCommand("wattlens.showTrace", (...args: unknown[]) => details.showFrom(args)),
    comparison,
    tuner,
    vscode.commands.registerCommand("wattlens.compareDevices", (...args: unknown[]) =>
      comparison.start(args),
    ),
    new DeviceStatus(started),
    new LanguageStatus(started, manifest.version),
    ...Object.entries(PORT_COMMANDS).map(([command, backend]) =>
      vscode.commands.registerCommand(command, () => porter.portAtCursor(backend)),
    ),
    ...Object.entries(PROFILE_COMMANDS).map(([command, action]) =>
      vscode.commands.registerCommand(command, () => profiler.start(action)),
    ),
    vscode.commands.registerCommand("wattlens.selectDevice", () => selectDevice(started)),
    vscode.commands.registerCommand("wattlens.restartServer", () => started.restart()),
    vscode.commands.registerCommand("wattlens.showLogs", () => showLog(log, context.extension.id)),
    ...new Tour(started, context).register(),
    ...started.watch(),
  );
}

export async function deactivate(): Promise<void> {
  await Promise.all(owners.map((owner) => owner.dispose()));
}

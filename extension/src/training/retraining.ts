// The command that retrains the models, and the offer of it after new measurements.

import * as vscode from "vscode";

import { chosenDevice, projectFolder } from "../board/project";
import type { Device } from "../devices";
import { jsonIn } from "../jobs/job";
import { type Actions, explainFailure, refuse, sentences, showing, tell } from "../jobs/messages";
import type { Runner, Venue } from "../jobs/runner";
import { fileEditor, placeOf, saveDeviceFile, saveSetting, settingsAt } from "../jobs/workspace";
import { plainText } from "../plainText";
import type { Place } from "../profile/project";
import type { Server } from "../server";
import { NOT_SET_UP } from "../setupError";
import { type Group, hasGrown, keyOf, listGroups, shortfall, trainable } from "./dataset";
import { provideExtra } from "./extra";
import { ReportPage } from "./reportPage";
import { trainArguments, type Training, verdictOf } from "./verdict";

const TRAINING: Venue = {
  channel: "wattlens Training",
  busy: "wattlens is training already.",
  needsTrust: "Training changes the models behind this workspace's estimates",
};
const DECLINED = "training.declined";
const LAST_REPORT = "training.report";
const OWN_INSTALL = "wattlens.serverPath names your own install, which the extension leaves alone.";

export class Retraining {
  private readonly page = new ReportPage();

  constructor(
    private readonly server: Server,
    private readonly runner: Runner,
    private readonly context: vscode.ExtensionContext,
  ) {}

  register(): { dispose: () => unknown }[] {
    return [
      this.page,
      vscode.commands.registerCommand("wattlens.retrain", async () => {
        const place = placeOf(fileEditor()?.document.uri);
        if (place) await this.retrain(place);
        else refuse("Open a C or C++ file or a folder first.");
      }),
      vscode.commands.registerCommand("wattlens.showTrainingReport", async () => {
        const report = this.context.workspaceState.get<string>(LAST_REPORT);
        if (report) await this.page.show(report);
        else refuse("Nothing was trained from this workspace yet. “wattlens: Retrain the models” does that.");
      }),
    ];
  }

  /** Rejects if the data set cannot be read. */
  async groups(place: Place): Promise<Group[]> {
    const program = await this.server.program(new AbortController().signal);
    if (!program) throw new Error(NOT_SET_UP);
    return listGroups(program, projectFolder(place));
  }

  /** Asks only if training can work, and there are clearly more rows than when it last asked or ran. */
  async offer(place: Place): Promise<void> {
    const { globalState, workspaceState } = this.context;
    if (globalState.get(DECLINED) === true) return;
    const groups = trainable(await this.groups(place).catch(() => []));
    const group = groups.find((one) => hasGrown(one, workspaceState.get(rowsKey(place, one))));
    if (!group) return;
    await workspaceState.update(rowsKey(place, group), group.rows);
    await tell("information", `Retrain the models? There are now ${group.rows} rows of ${group.hardware}.`, {
      Retrain: () => this.train(place, group, false),
      "Not Now": () => undefined,
      "Don't Ask Again": () => globalState.update(DECLINED, true),
    });
  }

  private async retrain(place: Place): Promise<void> {
    if (!this.runner.admits(TRAINING)) return;
    const groups = await this.groups(place).catch((error: unknown) => {
      void explainFailure({ message: (error as Error).message, log: "" }, this.runner.output(TRAINING));
    });
    if (!groups) return;
    const choices = trainable(groups);
    if (choices.length === 0) {
      const build = () => vscode.commands.executeCommand("wattlens.buildDataset");
      void tell("warning", shortfall(groups), { "Build a Data Set": build });
      return;
    }
    const group = choices.length > 1 ? await askForGroup(choices) : choices[0];
    if (group) await this.train(place, group, false);
  }

  private async train(place: Place, group: Group, isForced: boolean): Promise<void> {
    const { server, runner } = this;
    const output = runner.output(TRAINING);
    const program = runner.admits(TRAINING) && (await server.program(new AbortController().signal));
    const extra = program && (await provideExtra(program, output));
    if (!program || extra === "missing") return;
    // pip may have replaced a package that the server has loaded.
    if (extra === "installed") void server.restart();
    const result = await runner.run(TRAINING, {
      title: isForced ? "Putting the rejected models to use" : `Training on ${group.rows} rows`,
      folder: projectFolder(place),
      args: () => trainArguments(group, settingsAt(place), isForced),
    });
    if (!result || result.kind === "cancelled") return;
    const training = jsonIn(result) as Training | undefined;
    if (result.kind === "error" || !training) {
      const isOwnToInstall = !program.wheel && result.message.includes("the extra 'train'");
      const message = sentences(result.message, isOwnToInstall ? OWN_INSTALL : undefined);
      void explainFailure({ log: "", ...result, message }, output);
      return;
    }
    await this.context.workspaceState.update(rowsKey(place, group), group.rows);
    await this.explain(training, place, () => this.train(place, group, true));
  }

  private async explain(training: Training, place: Place, force: () => Promise<void>): Promise<void> {
    const { headline, details, hasRejected, isForDevice } = verdictOf(training);
    const { report, data, warnings } = training;
    const output = this.runner.output(TRAINING);
    output.appendLine(`\n${details}`);
    if (report) {
      await this.context.workspaceState.update(LAST_REPORT, report);
      await this.page.show(report);
    }
    const actions: Actions = { ...(hasRejected && { "Use Anyway": force }), ...showing(output) };
    const more = warnings.length > 1 ? ` (and ${warnings.length - 1} more)` : "";
    const message = sentences(headline, warnings[0] && `Warning: ${warnings[0]}${more}`);
    void tell(hasRejected || warnings.length > 0 ? "warning" : "information", message, actions);
    if (data && isForDevice) void this.offerDevice(data, place);
  }

  private async offerDevice({ device, select }: NonNullable<Training["data"]>, place: Place): Promise<void> {
    const uri = place.file && vscode.Uri.file(place.file).toString();
    const current = uri && (await this.server.execute<Device | null>("wattlens.currentDevice", uri));
    if (!current || [current.id, chosenDevice(place, settingsAt(place)).base].includes(device)) return;
    await tell("information", `The new models are for ${device}, but lenses are for ${current.shortName}.`, {
      "Switch Device": () => (select === device ? saveSetting("device", device) : saveDeviceFile(select)),
    });
  }
}

function rowsKey(place: Place, group: Group): string {
  return `training.rows ${projectFolder(place)} ${keyOf(group)}`;
}

async function askForGroup(groups: Group[]): Promise<Group | undefined> {
  const items = groups.map((group) => ({
    group,
    label: plainText([group.device, group.power_mode, group.backend].filter(Boolean).join(", ")),
    description: `${group.rows} rows from ${group.applications} applications`,
    detail: plainText(group.hardware),
  }));
  return (await vscode.window.showQuickPick(items, { title: "The rows to train on" }))?.group;
}

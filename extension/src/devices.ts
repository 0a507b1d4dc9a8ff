// The device in the status bar, and the picker behind it.

import * as vscode from "vscode";

import { refuseWithoutServer } from "./jobs/messages";
import { saveSetting } from "./jobs/workspace";
import { plainText } from "./plainText";
import { DOCUMENTS, type Server } from "./server";

export interface Device {
  id: string;
  name: string;
  shortName: string;
  powerMode: string;
  unifiedMemory: boolean;
}

export class DeviceStatus implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem(
    "wattlens.device",
    vscode.StatusBarAlignment.Right,
  );
  private readonly listeners: vscode.Disposable[];
  private updates = 0;

  constructor(private readonly server: Server) {
    this.item.name = "wattlens Device";
    const update = () => void this.update();
    this.listeners = [server.onDidChange(update), vscode.window.onDidChangeActiveTextEditor(update)];
    update();
  }

  dispose(): void {
    for (const disposable of [this.item, ...this.listeners]) disposable.dispose();
  }

  private async update(): Promise<void> {
    const turn = ++this.updates;
    const document = vscode.window.activeTextEditor?.document;
    if (!document || !vscode.languages.match(DOCUMENTS, document)) {
      this.item.hide();
    } else if (["idle", "starting"].includes(this.server.state)) {
      this.show("$(loading~spin) wattlens", "Starting. Click for the logs.", "wattlens.showLogs");
    } else if (this.server.state === "stopped") {
      this.show("$(warning) wattlens", "Not running. Click to start it.", "wattlens.restartServer");
    } else {
      const device = await currentDevice(this.server);
      if (turn !== this.updates) return;
      const about = device ? `Estimates are for ${device.name}, ${device.powerMode}. ` : "";
      const label = `$(zap) ${plainText(device?.shortName ?? "Select device")}`;
      this.show(label, `${about}Click to select a device.`, "wattlens.selectDevice");
    }
  }

  private show(text: string, tooltip: string, command: string): void {
    Object.assign(this.item, { text, tooltip, command });
    this.item.show();
  }
}

type Choice = vscode.QuickPickItem & { setting: () => Promise<string | undefined> | string };

export async function selectDevice(server: Server): Promise<void> {
  await server.settled();
  const devices = await server.execute<Device[]>("wattlens.listDevices");
  if (!devices) {
    refuseWithoutServer("list devices");
    return;
  }
  const choices: Choice[] = [
    ...devices.map((device) => ({
      label: plainText(device.name),
      description: `${device.id} · ${device.unifiedMemory ? "shared memory" : "discrete"}`,
      setting: () => device.id,
    })),
    { label: "$(file) Device file…", description: "a TOML file of your own", setting: askForDeviceFile },
    { label: "$(discard) Project's choice", description: "from wattlens.toml", setting: () => "" },
  ];
  const choice = await vscode.window.showQuickPick(choices, {
    placeHolder: "The device to estimate for",
    matchOnDescription: true,
  });
  const device = await choice?.setting();
  if (device !== undefined) await saveSetting("device", device);
}

/** The active file's device, which its wattlens.toml may have chosen. */
async function currentDevice(server: Server): Promise<Device | null | undefined> {
  const uri = vscode.window.activeTextEditor?.document.uri.toString();
  // A restart drops the requests in flight; the change of state brings another update.
  return server.execute<Device | null>("wattlens.currentDevice", uri).catch(() => undefined);
}

async function askForDeviceFile(): Promise<string | undefined> {
  const files = await vscode.window.showOpenDialog({ filters: { "Device file": ["toml"] } });
  return files?.[0]?.fsPath;
}

// Real VS Code (code-server) with the VSIX installed, driven in Chromium.

import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { type Browser, chromium, errors, type FrameLocator, type Locator, type Page } from "playwright-core";

export const ROOT = path.resolve(import.meta.dirname, "../..");

// A busy machine needs more.
export const PATIENCE_MS = 1000 * Number(process.env.WATTLENS_PATIENCE_S ?? 60);
const ATTEMPT_MS = PATIENCE_MS / 12;
const CODE_SERVER = findProgram(["code-server"], path.join(ROOT, ".tools/code-server/bin"));
const CHROMIUM = findProgram(["chromium", "chromium-browser", "google-chrome"]);
// Without a GPU, drawing through an emulated one costs more than all else in these tests.
const BROWSER_FLAGS = [
  "--disable-gpu",
  "--disable-background-networking",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
const CLEAN_WINDOW = {
  "chat.disableAIFeatures": true,
  "editor.cursorBlinking": "solid",
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "never",
  "window.commandCenter": false,
  "window.title": "${activeEditorShort}",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

/** Why these tests are skipped, or false. In CI they never are, and a missing tool fails them. */
export const skip = process.env.CI !== "true" && missingTool();
export const withoutBrowser = process.env.CI !== "true" && !CHROMIUM && "chromium is not on PATH";

function missingTool(): string | false {
  if (!CODE_SERVER) return "code-server is missing: run `make code-server`";
  return !CHROMIUM && "chromium is not on PATH";
}

export function findProgram(names: string[], ...firstFolders: string[]): string | undefined {
  const folders = [...firstFolders, ...(process.env.PATH ?? "").split(path.delimiter)];
  return folders.flatMap((folder) => names.map((name) => path.join(folder, name))).find(existsSync);
}

export async function launchBrowser(): Promise<Browser> {
  if (!CHROMIUM) throw new Error("chromium is not on PATH");
  return chromium.launch({ executablePath: CHROMIUM, args: BROWSER_FLAGS });
}

export interface Setup {
  /** Opened from a copy of examples/. */
  file: string;
  settings?: Record<string, unknown>;
  /** Leaves nothing on PATH but the folder `programs`, which starts empty. */
  withoutPrograms?: boolean;
  withOwnHome?: boolean;
  environment?: Record<string, string>;
  /** Runs before VS Code starts, and gives more of its environment. */
  prepare?: (folder: string, programs: string) => Promise<Record<string, string>>;
  /** Opens the folder in Restricted Mode. */
  untrusted?: boolean;
}

export class Workbench {
  readonly folder: string;
  readonly storage: string;
  /** HOME, if the window was given one of its own. */
  readonly home: string;
  /** The first folder of PATH. */
  readonly programs: string;

  private constructor(
    readonly page: Page,
    readonly scratch: string,
    private isRestricted: boolean,
  ) {
    this.folder = path.join(scratch, "examples");
    this.storage = path.join(scratch, "user/User/globalStorage/wattlens.wattlens");
    this.home = path.join(scratch, "home");
    this.programs = path.join(scratch, "programs");
  }

  static async open(t: TestContext, setup: Setup): Promise<Workbench> {
    if (!CODE_SERVER || !CHROMIUM) throw new Error(String(missingTool()));
    const scratch = await realpath(await mkdtemp(path.join(tmpdir(), "wattlens-e2e-")));
    const folder = path.join(scratch, "examples");
    const userData = path.join(scratch, "user");
    const cleanUps: (() => Promise<unknown>)[] = [() => rm(scratch, { recursive: true, maxRetries: 5 })];
    t.after(async () => {
      for (const cleanUp of cleanUps.reverse()) await cleanUp();
    });

    await cp(path.join(ROOT, "examples"), folder, { recursive: true });
    for (const name of ["home", "programs"]) await mkdir(path.join(scratch, name));
    await writeSettings(path.join(userData, "User"), CLEAN_WINDOW);
    // A remote window reads machine-scoped settings, such as wattlens.serverPath, only from here.
    await writeSettings(path.join(userData, "Machine"), setup.settings ?? {});

    const prepared = await setup.prepare?.(folder, path.join(scratch, "programs"));
    const environment = { ...setup.environment, ...prepared };
    const program = await realpath(CODE_SERVER);
    const server = await startCodeServer(program, scratch, userData, { ...setup, environment });
    cleanUps.push(() => stopGroup(server));
    const address = await addressOf(server);
    const browser = await launchBrowser();
    cleanUps.push(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, colorScheme: "dark" });
    page.setDefaultTimeout(PATIENCE_MS);
    // The last picture of each test is the first thing to look at when it fails.
    const picture = path.join(ROOT, "build/screenshots", `${t.name.replace(/\W+/g, "-")}.png`);
    cleanUps.push(() => page.screenshot({ path: picture }).catch(() => undefined));

    const file = `vscode-remote://${new URL(address).host}${path.join(folder, setup.file)}`;
    const payload = JSON.stringify([["openFile", file]]);
    await page.goto(`${address}?${new URLSearchParams({ folder, payload }).toString()}`);
    await page.locator(".editor-instance .view-line").first().waitFor();
    return new Workbench(page, scratch, setup.untrusted ?? false);
  }

  /** The window that `opening` opens. Its `folder` is still this one's. */
  async newWindow(opening: () => Promise<void>): Promise<Workbench> {
    const [page] = await Promise.all([this.page.context().waitForEvent("page"), opening()]);
    page.setDefaultTimeout(PATIENCE_MS);
    return new Workbench(page, this.scratch, true);
  }

  /** Clears the window of what an earlier scenario left, adds files to the folder, and opens one. */
  async begin(file: string, files: Record<string, string> = {}): Promise<void> {
    await writeFiles(this.folder, files);
    await this.command("Notifications: Clear All Notifications");
    await this.command("View: Close All Editors");
    await this.openFile(path.basename(file), path.join(this.folder, file));
  }

  /** Leaves Restricted Mode, if the window is still in it. `begin` closes what that opens. */
  async trust(): Promise<void> {
    if (!this.isRestricted) return;
    const restricted = this.status(/Restricted Mode/);
    await restricted.waitFor();
    const button = this.button(/^Trust$/);
    if (!(await button.isVisible())) await restricted.click();
    await button.click();
    await restricted.waitFor({ state: "hidden" });
    this.isRestricted = false;
  }

  /** Replaces the settings that the window was opened with. */
  async configure(settings: object): Promise<void> {
    await writeSettings(path.join(this.scratch, "user/Machine"), settings);
  }

  lens(text: RegExp): Locator {
    return this.showing(".codelens-decoration a", text);
  }

  /** A line of the editor, its inlay hints included. */
  line(text: RegExp): Locator {
    return this.showing(".editor-instance .view-line", text);
  }

  hover(text: RegExp): Locator {
    return this.showing(".monaco-hover", text);
  }

  problem(text: RegExp): Locator {
    return this.showing(".markers-panel .monaco-list-row", text);
  }

  notification(text: RegExp): Locator {
    return this.showing(".notification-toast", text);
  }

  status(text: RegExp): Locator {
    return this.showing(".statusbar-item", text);
  }

  /** A row of the refactor preview. */
  previewed(text: RegExp): Locator {
    return this.showing(".bulk-edit-panel .monaco-list-row", text);
  }

  output(text: RegExp): Locator {
    return this.showing(".output-view .view-lines", text);
  }

  /** A row of the open quick pick. */
  choice(text: RegExp): Locator {
    return this.showing(".quick-input-list .monaco-list-row", text);
  }

  button(text: RegExp): Locator {
    return this.showing(".monaco-button", text);
  }

  /** The content of the webview. */
  webview(): FrameLocator {
    return this.page.frameLocator("iframe.webview").frameLocator("#active-frame");
  }

  /** Types into the open quick pick or file dialog, and accepts it. */
  async answer(title: RegExp, text: string): Promise<void> {
    await this.showing(".quick-input-title", title).waitFor();
    // A file dialog replaces the text once it has listed its folder.
    await this.choice(/./).waitFor();
    const box = this.page.locator(".quick-input-box input");
    await insist(async () => {
      await box.fill(text, { timeout: ATTEMPT_MS });
      await box.press("Enter", { timeout: ATTEMPT_MS });
      await this.showing(".quick-input-title", title).waitFor({ state: "hidden", timeout: ATTEMPT_MS });
    });
  }

  /** Clicks a button of the notification with this text. */
  async reply(text: RegExp, button: string): Promise<void> {
    await this.notification(text).getByRole("button", { name: button, exact: true }).click();
  }

  async picture(name: string): Promise<void> {
    await this.page.screenshot({ path: path.join(ROOT, `build/screenshots/${name}.png`) });
  }

  /** Chooses from the open quick pick. */
  async pick(label: string, typed = label): Promise<void> {
    await this.page.locator(".quick-input-box input").fill(typed);
    await this.choice(new RegExp(label)).click();
  }

  /** Chooses from the menu of code actions, which ignores the mouse until that has moved. */
  async chooseAction(text: RegExp): Promise<void> {
    const row = this.showing(".action-widget .monaco-list-row", text);
    await insist(async () => {
      if (!(await row.isVisible())) await this.page.keyboard.press("Control+.");
      await row.hover({ force: true, timeout: ATTEMPT_MS });
      await row.click({ timeout: ATTEMPT_MS });
    });
  }

  /** Clicks a button that a row shows only under the mouse. The row may move away meanwhile. */
  async rowAction(row: Locator, name: string): Promise<void> {
    await insist(async () => {
      await row.hover({ timeout: ATTEMPT_MS });
      await row.getByRole("button", { name }).click({ timeout: ATTEMPT_MS });
    });
  }

  async command(title: string): Promise<void> {
    // A longer title that was used recently is listed first.
    const label = this.showing(".quick-input-list .label-name", new RegExp(`${title}$`));
    await this.fromPalette(label, `>${title}`);
  }

  async openFile(name: string, typed = name): Promise<void> {
    await this.fromPalette(this.choice(new RegExp(name)), typed);
    await this.showing(".tab.active", new RegExp(name)).waitFor();
  }

  async goToLine(line: number): Promise<void> {
    await this.fromPalette(this.choice(new RegExp(`line ${line}`)), `:${line}`);
  }

  private async fromPalette(row: Locator, typed: string): Promise<void> {
    let attempts = 0;
    await insist(async () => {
      // A palette that opened before the extensions had loaded never lists their commands.
      if (attempts++ > 0) await this.page.keyboard.press("Escape");
      await this.page.keyboard.press("F1");
      await this.page.locator(".quick-input-box input").fill(typed, { timeout: ATTEMPT_MS });
      await row.dispatchEvent("click", {}, { timeout: ATTEMPT_MS });
    });
  }

  /** The editor draws spaces as no-break spaces. */
  private showing(selector: string, text: RegExp): Locator {
    const hasText = new RegExp(text.source.replaceAll(" ", "\\s"), text.flags);
    return this.page.locator(selector).filter({ hasText, visible: true }).first();
  }
}

export async function until(holds: () => Promise<boolean> | boolean): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `It never came true: ${holds.toString()}`);
    await sleep(100);
  }
}

/** Whatever takes the focus closes a menu or the palette, so it may have to be opened again. */
async function insist(attempt: () => Promise<void>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      await attempt();
      return;
    } catch (error) {
      if (!(error instanceof errors.TimeoutError) || Date.now() > deadline) throw error;
    }
  }
}

export async function writeFiles(folder: string, files: Record<string, string>): Promise<void> {
  for (const [name, text] of Object.entries(files)) {
    await mkdir(path.dirname(path.join(folder, name)), { recursive: true });
    await writeFile(path.join(folder, name), text);
  }
}

async function writeSettings(folder: string, settings: object): Promise<void> {
  await writeFiles(folder, { "settings.json": JSON.stringify(settings) });
}

async function startCodeServer(program: string, scratch: string, userData: string, setup: Setup) {
  // conda-forge's launcher needs its own Node.js on PATH and breaks on spaces, so it is stepped over.
  const entry = path.resolve(program, "../../share/code-server/out/node/entry.js");
  const [command, first] = existsSync(entry) ? [path.resolve(program, "../node"), [entry]] : [program, []];
  const args = [
    ...first,
    ...["--config", path.join(scratch, "config.yaml")],
    ...["--user-data-dir", userData],
    ...["--extensions-dir", path.join(scratch, "extensions")],
  ];
  // VSCODE_CLI stops VS Code from asking a login shell for another PATH.
  const env = { ...process.env, EXTENSIONS_GALLERY: "{}", VSCODE_CLI: "1", XDG_DATA_HOME: scratch };
  const vsix = path.join(ROOT, "dist/wattlens.vsix");
  await promisify(execFile)(command, [...args, "--install-extension", vsix], { env });
  const off = ["telemetry", "update-check", "proxy", "getting-started-override"];
  if (!setup.untrusted) off.push("workspace-trust");
  const searchPath = [path.join(scratch, "programs"), ...(setup.withoutPrograms ? [] : [process.env.PATH])];
  const home = setup.withOwnHome && { HOME: path.join(scratch, "home") };
  return spawn(
    command,
    [...args, "--bind-addr", "127.0.0.1:0", "--auth", "none", ...off.map((name) => `--disable-${name}`)],
    {
      env: { ...env, PATH: searchPath.join(path.delimiter), ...home, ...setup.environment },
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    },
  );
}

async function addressOf(server: Awaited<ReturnType<typeof startCodeServer>>): Promise<string> {
  const said: string[] = [];
  return new Promise((resolve, reject) => {
    createInterface({ input: server.stdout })
      .on("line", (line) => {
        said.push(line);
        const address = /listening on (http:\/\/127\.0\.0\.1:\d+\/)/.exec(line)?.[1];
        if (address) resolve(address);
      })
      .on("close", () => {
        reject(new Error(`code-server did not start:\n${said.join("\n")}`));
      });
  });
}

async function stopGroup(leader: ChildProcess): Promise<void> {
  if (leader.pid === undefined || leader.exitCode !== null) return;
  const gone = once(leader, "exit");
  process.kill(-leader.pid, "SIGKILL");
  await gone;
}

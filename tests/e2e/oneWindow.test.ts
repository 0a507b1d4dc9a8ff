// The scenarios share a window, since starting one takes longer than most of them.
// WATTLENS_SCENARIO names those to run, with commas between them.

import path from "node:path";
import { test } from "node:test";

import { withoutSshd } from "./board";
import { decisions } from "./scenarios/decisions";
import { diagnostics } from "./scenarios/diagnostics";
import { existingInstall } from "./scenarios/existingInstall";
import { kernels } from "./scenarios/kernels";
import { measuring } from "./scenarios/measuring";
import { porting } from "./scenarios/porting";
import { profiling } from "./scenarios/profiling";
import { training } from "./scenarios/training";
import { tuning } from "./scenarios/tuning";
import { untrusted } from "./scenarios/untrusted";
import { ROOT, skip, Workbench } from "./workbench";

// The window starts in Restricted Mode, which `untrusted` ends.
const READING = { decisions, existingInstall, diagnostics, kernels, untrusted, porting };
// The last closes the window.
const RUNNING = { measuring, tuning, training, profiling };

test("one window", { skip }, async (t) => {
  const settings = { "wattlens.serverPath": path.join(ROOT, ".venv/bin/wattlens") };
  const vscode = await Workbench.open(t, {
    file: "image_filter.c",
    settings,
    untrusted: true,
    withOwnHome: true,
  });
  await vscode.command("View: Toggle Primary Side Bar Visibility");
  for (const [name, scenario] of Object.entries({ ...READING, ...RUNNING })) {
    if (!(process.env.WATTLENS_SCENARIO ?? name).split(",").includes(name)) continue;
    const skip =
      (name in RUNNING && process.platform !== "linux" && "it is for Linux") ||
      (scenario === measuring && withoutSshd);
    await t.test(name, { skip }, async (t) => {
      await scenario(t, vscode);
      await vscode.picture(name);
    });
  }
});

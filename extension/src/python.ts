// Finds a Python that can make the private environment, or says what is missing.

import { release } from "node:os";

import { run, type RunOptions } from "./run";
import { NeedsWslError, SetupError } from "./setupError";

const OLDEST_MINOR = 10;
const MACOS_14_KERNEL = 23;
const NAMES = ["python3", "python3.13", "python3.12", "python3.11", "python3.10", "python3.14", "python"];
// Debian and Ubuntu ship venv but leave ensurepip, which it needs, to another package.
const PROBE = `
import sys
print("version %d %d" % sys.version_info[:2])
import ensurepip, venv
`;

export function checkPlatform(platform: NodeJS.Platform): void {
  if (platform === "win32") {
    throw new NeedsWslError(
      "wattlens does not run on Windows itself, because islpy has no Windows build. Install WSL " +
        '("wsl --install") and its extension, run "WSL: Reopen Folder in WSL", and install wattlens there.',
    );
  }
}

/** The last Python 3 for which every dependency has a wheel, as `make check-wheels` finds. */
export function newestMinor(platform = process.platform, arch = process.arch, kernel = release()): number {
  const isOlderMac = platform === "darwin" && (arch === "x64" || parseInt(kernel) < MACOS_14_KERNEL);
  return isOlderMac ? 13 : 14;
}

export function supportedPythons(): string {
  return `3.${OLDEST_MINOR} to 3.${newestMinor()}`;
}

/** `chosen` is the setting wattlens.pythonPath; if it is empty, PATH is searched. */
export async function findPython(chosen: string, options: RunOptions = {}): Promise<string> {
  let tooOld = "";
  let tooNew = "";
  let withoutVenv = "";
  for (const program of chosen ? [chosen] : NAMES) {
    const { ok, output } = await run(program, ["-I", "-c", PROBE], options);
    const [, major, minor] = /^version (\d+) (\d+)$/m.exec(output) ?? [];
    if (!major || !minor) continue;
    if (Number(major) < 3 || Number(minor) < OLDEST_MINOR) tooOld ||= `${major}.${minor}`;
    else if (!ok) withoutVenv ||= `${major}.${minor}`;
    else if (Number(minor) > newestMinor()) tooNew ||= program;
    else return program;
  }
  // Its wheels may have appeared since this release.
  if (tooNew) return tooNew;
  if (withoutVenv) {
    throw new SetupError(
      `wattlens found Python ${withoutVenv}, but without its venv module. ` +
        `On Debian, Ubuntu or a Jetson, run "sudo apt install python${withoutVenv}-venv", then try again.`,
    );
  }
  const found = tooOld ? `only Python ${tooOld}` : "none";
  const where = chosen ? `at "${chosen}" (wattlens.pythonPath)` : "on PATH";
  throw new SetupError(
    `wattlens needs Python 3.${OLDEST_MINOR} or newer, and found ${found} ${where}. ` +
      `Install Python ${supportedPythons()} and try again, or set wattlens.pythonPath to one that you have.`,
  );
}

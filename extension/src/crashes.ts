// When a server that died is started again, and what to say once it is not.

const MOST_RESTARTS = 3;
const WINDOW_MINUTES = 3;

export interface Ending {
  status: number | null;
  signal: string | null;
  /** Of standard error: a traceback ends in its cause. */
  lastLine: string;
}

export class Crashes {
  private times: number[] = [];

  /** Counts one, and gives whether another start is worth it. */
  allowsRestart(nowMs = Date.now()): boolean {
    this.times = [...this.times.filter((time) => nowMs - time < WINDOW_MINUTES * 60_000), nowMs];
    return this.times.length <= MOST_RESTARTS;
  }
}

export function describe({ status, signal, lastLine }: Ending): string {
  if (signal) return `was ended by ${signal}`;
  return `ended with status ${status ?? 0}${lastLine && ` (${lastLine.slice(0, 200)})`}`;
}

export function givingUp(ending: Ending, isOwnInstall: boolean): string {
  const remedy =
    ending.signal === "SIGKILL"
      ? "The machine may be short of memory: free some, or close the largest source file, and try again."
      : isOwnInstall
        ? "Reinstall what wattlens.serverPath names, or clear that setting to use the extension's own copy."
        : "Close the file that you opened last and try again. If that does not help, reinstall the server.";
  return (
    `The wattlens server stopped ${MOST_RESTARTS + 1} times within ${WINDOW_MINUTES} minutes, so loops are ` +
    `not analysed. It last ${describe(ending)}. ${remedy}`
  );
}

/** A failure that the user can mend. The message says how, and is shown as it is. */
export class SetupError extends Error {}

/** Nothing mends it in this window. */
export class NeedsWslError extends SetupError {}

/** For a command that finds no program to run. */
export const NOT_SET_UP = "it is not set up. Run “wattlens: Restart server” to see why";

/** A failure that the user can mend. The message says how, and is shown as it is. */
export class SetupError extends Error {}

/** Nothing mends it in this window. */
export class NeedsWslError extends SetupError {}

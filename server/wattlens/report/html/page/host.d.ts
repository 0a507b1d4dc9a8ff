import type * as Plotly from "plotly.js";

import type { Answer, Candidate, Edits } from "./data";

export type Plotter = Pick<typeof Plotly, "react">;

/** What differs between the editor and the offline file. */
export interface Host {
  plotter: Plotter;
  details: (candidate: Candidate, edits: Edits) => Promise<Answer>;
  /** Without one there is no cost model to ask, and only the sizes on a loop's curve can be chosen. */
  editor?: {
    open: (candidate: Candidate, takesFocus: boolean) => void;
    keepSizes: (sizes: Record<string, number>) => void;
  };
}

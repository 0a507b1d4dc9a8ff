// What the page is given. report/decisions.py makes it.

export interface Range {
  value: number;
  low: number;
  high: number;
}

export type Evidence = "estimated" | "calibrated" | "profiled" | "measured";

export interface Candidate {
  id: string;
  path: string;
  label: string;
  line: number;
  column: number;
  /** Among the candidates at that place, which one macro made. */
  nth: number;
  function: string;
  device: string;
  /** Candidates rank by these, the least first. */
  order: number[];
  /** Null if its port gave wrong results. */
  gain: Range | null;
  effort: { lines: number; ratio: number } | null;
  /** Of the run. Null without a fresh profile. */
  share: number | null;
  evidence: Evidence;
  isCold: boolean;
  tags: ("ported" | "tuned" | "doubtful")[];
  text: Record<"gain" | "saves" | "effort" | "evidence" | "share" | "profile" | "summary", string>;
}

export interface SurveyedFile {
  path: string;
  label: string;
  loops: number;
  candidates: Candidate[];
  /** Why it was not analysed. */
  problem: string | null;
  /** One that may be why some of its loops are not understood. */
  missingHeader?: string | null;
  /** What is wrong with a store or a model that its figures would have used. */
  unread?: string | null;
}

export interface Survey {
  /** Those with a candidate, a problem or a missing header. */
  files: SurveyedFile[];
  loops: number;
  state: "reading" | "done" | "cancelled" | "failed";
  done: number;
  total: number;
  /** Why it failed. */
  error?: string;
}

export type PartKind = "compute" | "memory" | "copies" | "launch" | "host" | "kernels";

export interface Figures {
  /** Null if the data do not fit the device. */
  gain: Range | null;
  /** Its energy was, and not only its time. */
  isMeasured: boolean;
  headline: string;
  basis: string;
  cpu: { seconds: number; text: string };
  gpu: { seconds: number; text: string };
  parts: { kind: PartKind; label: string; seconds: number; text: string; share: string }[];
  bound: string;
  sizes: { name: string; value: number; origin: string; isOpen: boolean }[];
}

export interface Curve {
  size: string;
  points: (Figures & { value: number; gain: Range })[];
  breakEven: { value: number; text: string } | null;
  /** The loop was timed, but the curve was not. */
  isModelOnly: boolean;
}

export interface DeviceRow {
  name: string;
  mode: string;
  isChosen: boolean;
  gain: Range | null;
  text: Record<"gain" | "energy" | "evidence", string>;
}

export interface Details {
  figures: Figures;
  curve: Curve | null;
  devices: DeviceRow[];
  assumptions: string[];
  source: string;
}

/** The details are null if the loop's port gave wrong results. */
export type Answer = { details: Details | null } | { error: string };

/** Sizes as the user typed them, by name. */
export type Edits = Record<string, string>;

// What the decision view and the extension say to each other. The page names candidates only by their ids.

import type { Answer, Edits, Survey } from "../../../server/wattlens/report/html/page/data";

export type FromPage =
  | { kind: "ready" }
  | { kind: "details"; ticket: number; id: string; edits: Edits }
  | { kind: "open"; id: string; takesFocus: boolean }
  | { kind: "keep"; sizes: Record<string, number> };

export type ToPage =
  | { kind: "survey"; survey: Survey }
  | { kind: "select"; id: string }
  | { kind: "answer"; ticket: number; answer: Answer };

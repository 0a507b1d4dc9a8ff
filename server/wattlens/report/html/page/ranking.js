// The order of the candidates, and the words about them all. The editor's tree shares this.

/** @import { Candidate, Survey } from "./data" */

/** @typedef {{ key: string, title: string, files: { path: string, label: string, text: string }[] }} Trouble */

/** @param {Survey} survey */
export function ranked(survey) {
  return survey.files
    .flatMap((file) => file.candidates)
    .sort(
      (a, b) =>
        a.order.map((value, index) => value - (b.order[index] ?? 0)).find(Boolean) ??
        (a.label === b.label ? a.line - b.line : a.label < b.label ? -1 : 1),
    );
}

/**
 * Those that no other beats in gain without more effort, by rising effort. A cold loop does not matter to the
 * run, and a ported one is done, so neither is among them.
 * @template {{ effort: number, gain: number, isCold: boolean, isPorted?: boolean }} Point
 * @param {Point[]} points
 */
export function paretoFront(points) {
  /** @type {Point[]} */
  const front = [];
  const open = points.filter(({ isCold, isPorted }) => !isCold && !isPorted);
  for (const point of open.sort((a, b) => a.effort - b.effort || b.gain - a.gain)) {
    const best = front.at(-1);
    const isTie = best?.gain === point.gain && best.effort === point.effort;
    if (!best || point.gain > best.gain || isTie) front.push(point);
  }
  return front;
}

/** @param {Candidate} candidate */
export function placeOf({ label, line }) {
  return `${label}:${line}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Survey} survey */
export function statusOf({ files, loops, state, done, total, error }) {
  const found = files.reduce((sum, file) => sum + file.candidates.length, 0);
  const progress = `${done.toLocaleString("en")} of ${counted(total, "file")}`;
  if (state === "failed") return `The search failed: ${error ?? ""}`;
  if (state === "reading") return total ? `Reading: ${progress}…` : "Looking for source files…";
  if (state === "cancelled") return `Stopped after ${progress}: this may be incomplete or out of date.`;
  if (!total) return "No C, C++, CUDA or OpenCL file was found.";
  // Short enough for one line above the tree, whose rows would otherwise jump at each save.
  const lead = found ? counted(found, "candidate") : `No candidate among ${counted(loops, "loop")}`;
  return `${lead} in ${counted(total, "file")}.`;
}

/**
 * The files in which candidates may have been missed or misjudged, in groups that are not empty.
 * @param {Survey} survey
 * @param {string} includeOption How the user names a folder of headers.
 */
export function troubles({ files }, includeOption) {
  const sorted = files.toSorted((a, b) => (a.label < b.label ? -1 : 1));
  /** @type {(key: "problem" | "missingHeader" | "unread", title: (count: string) => string) => Trouble} */
  const group = (key, title) => {
    const found = sorted.flatMap(({ path, label, [key]: text }) => (text ? [{ path, label, text }] : []));
    return { key, title: title(counted(found.length, "file")), files: found };
  };
  return [
    group("problem", (count) => `${count} could not be analysed`),
    group("missingHeader", (count) => `Headers are missing in ${count}: see ${includeOption}`),
    group("unread", (count) => `Stored results or a model could not be used for ${count}`),
  ].filter((one) => one.files.length > 0);
}

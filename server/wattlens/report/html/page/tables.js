// One loop's tables: the parts of its time, and the devices.

import { element, withAttributes } from "./dom.js";

/** @import { DeviceRow, Figures, Range } from "./data" */

/** @typedef {Node | string} Cell */

/**
 * @param {string} className
 * @param {Cell[]} heading
 * @param {...Cell} cells
 */
function tableRow(className, heading, ...cells) {
  const first = withAttributes(element("th", "", ...heading), { scope: "row" });
  return element("tr", className, first, ...cells.map((cell) => element("td", "", cell)));
}

/** @param {Figures} figures */
export function timeRows({ parts, cpu, gpu }) {
  const totals = [tableRow("total", ["GPU, in all"], gpu.text), tableRow("", ["CPU baseline"], cpu.text)];
  for (const row of totals) row.lastElementChild?.setAttribute("colspan", "2");
  return [
    ...parts.map(({ kind, label, text, share }) =>
      tableRow("", [element("span", `swatch ${kind}`), label], text, share),
    ),
    ...totals,
  ];
}

/** @param {DeviceRow[]} devices */
export function deviceRows(devices) {
  const powers = devices.flatMap(({ gain }) => (gain ? [gain.low, gain.high] : [])).map(Math.log10);
  const [least, most] = [Math.min(0, ...powers), Math.max(0, ...powers)];
  const percent = (/** @type {number} */ value) => (100 * (Math.log10(value) - least)) / (most - least || 1);
  const usual = usualEvidence(devices);
  const headings = ["Device", "GPU, a call", "Gain over its own CPU"].map((text) => element("th", "", text));
  headings.at(-1)?.setAttribute("colspan", "2");
  return [
    element("tr", "heading", ...headings),
    ...devices.map(({ name, mode, isChosen, gain, text }) => {
      const note = text.evidence && text.evidence !== usual ? [element("small", "", text.evidence)] : [];
      const cells = [text.energy, text.gain, gain ? rangeBar(gain, percent) : ""];
      const row = tableRow(isChosen ? "chosen" : "", [name, ...note], ...cells);
      return withAttributes(row, { title: `Power mode ${mode}`, "aria-current": String(isChosen) });
    }),
  ];
}

/**
 * The caption says it once, for all the rows that have no note.
 * @param {DeviceRow[]} devices
 */
export function usualEvidence(devices) {
  return devices.find(({ isChosen, gain }) => gain && !isChosen)?.text.evidence;
}

/**
 * @param {Range} gain
 * @param {(value: number) => number} percent
 */
function rangeBar({ low, value, high }, percent) {
  const bar = withAttributes(element("span", "range"), { "aria-hidden": "true" });
  for (const [name, at] of Object.entries({ low, value, high, one: 1 })) {
    bar.style.setProperty(`--${name}`, `${percent(at)}%`);
  }
  return bar;
}

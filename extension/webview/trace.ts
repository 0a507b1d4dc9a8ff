// The page of one measurement: its power trace, its readings and its conditions.

import type { Details, Measurement } from "../src/board/measurement";
import { element, start } from "./page";
import { powerPlot } from "./powerPlot";
import { cautions, type Cell, conditions, readingRows } from "./readings";
import "./trace.css";

start(({ title, measurement, trace }: Details) => [
  element("h1", "", title),
  ...cautions(measurement).map(([lead, text]) => element("p", "caution", element("b", "", lead), ` ${text}`)),
  element("h2", "", measurement.simulated ? "Power (simulated)" : "Power"),
  ...(trace ? powerPlot(trace, measurement) : [element("p", "quiet", "This run has no power trace.")]),
  ...readings(measurement),
  element("h2", "", "Conditions"),
  element(
    "dl",
    "",
    ...conditions(measurement).flatMap(([name, text]) => [element("dt", "", name), element("dd", "", text)]),
  ),
]);

function readings(measurement: Measurement): HTMLElement[] {
  const rows = readingRows(measurement).map((cells, row) =>
    element("tr", "", ...cells.map((one, column) => cell(row && column ? "td" : "th", one))),
  );
  if (rows.length < 2) return [];
  const { predicted } = measurement;
  const source = predicted ? ` Predictions are the cost model's, for ${predicted.device}.` : "";
  return [
    element("h2", "", "Readings"),
    element("div", "scrolls", element("table", "", ...rows)),
    element(
      "p",
      "quiet",
      "Under a reading is its 95% confidence interval. Energy includes idle power.",
      source,
    ),
  ];
}

function cell(tag: "th" | "td", [text, ...notes]: Cell): HTMLElement {
  return element(tag, "", text, ...notes.map((note) => element("small", "", note)));
}

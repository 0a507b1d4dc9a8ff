// The page of a tuning: what it gained, its trials as a plot, and the best of them.

import * as Plot from "@observablehq/plot";

import type { Trial, Tuning } from "../src/tuning/tuning";
import { chart, element, list, start } from "./page";
import { logAxis, withUnit } from "./units";

type Timed = Trial & { time_s: number; number: number };

const BLUE = "var(--vscode-charts-blue)";
const RED = "var(--vscode-charts-red)";
const FRAME = { height: 300, marginLeft: 72, marginBottom: 40, marginRight: 30 };
const MOST_ROWS = 6;

start((tuning: Tuning) => {
  const numbered = tuning.trials.map((trial, index) => ({ ...trial, number: index + 1 }));
  const timed = numbered.filter((trial): trial is Timed => trial.time_s !== null);
  const { share } = tuning.screening;
  return [
    element("h1", "", tuning.title),
    ...(tuning.simulated
      ? [element("p", "caution", element("b", "", "Simulated."), " The board or its sensor is not real.")]
      : []),
    element("p", "", element("b", "", tuning.summary), tuning.best ? ` It is: ${tuning.best.text}.` : ""),
    element("h2", "", share < 0.995 ? `Trials, at ${Math.ceil(100 * share)}% of the work` : "Trials"),
    chart(() =>
      timed.some(({ pareto }) => pareto) ? energyAgainstTime(tuning, timed) : progress(tuning, timed),
    ),
    table(timed),
    ...list("Notes", tuning.notes),
  ];
});

function energyAgainstTime({ screening: { original }, simulated }: Tuning, timed: Timed[]): Plot.PlotOptions {
  const read = timed.filter(({ energy_j }) => energy_j);
  const front = read.filter(({ pareto }) => pareto).sort((one, other) => one.time_s - other.time_s);
  const [all, place] = [[...read, original], { x: "time_s", y: "energy_j" }];
  return {
    ...FRAME,
    x: logAxis(
      "Time; blue is the Pareto front",
      "s",
      all.map(({ time_s }) => time_s),
    ),
    y: logAxis(
      simulated ? "Simulated energy" : "Energy",
      "J",
      all.flatMap(({ energy_j }) => energy_j ?? []),
    ),
    marks: [
      Plot.dot(read, { ...place, title: "text" }),
      Plot.line(front, { ...place, stroke: BLUE }),
      Plot.dot(front, { ...place, fill: BLUE, r: 4, title: "text" }),
      Plot.dot([original], { ...place, fill: RED, r: 4 }),
      Plot.text([original], { ...place, text: () => "the original", dy: 12 }),
    ],
  };
}

/** Without a sensor there is only time. */
function progress({ screening: { original } }: Tuning, timed: Timed[]): Plot.PlotOptions {
  const place = { x: "number", y: "time_s" };
  const records = timed.filter((trial, index) =>
    timed.slice(0, index).every(({ time_s }) => trial.time_s < time_s),
  );
  return {
    ...FRAME,
    x: {
      label: "Trial; blue is the best so far",
      labelAnchor: "center",
      labelArrow: "none",
      interval: 1,
      tickFormat: "d",
      inset: 8,
    },
    y: logAxis(
      "Time",
      "s",
      [...timed, original].map(({ time_s }) => time_s),
    ),
    marks: [
      Plot.ruleY([original.time_s], { stroke: RED }),
      Plot.text([original], { y: "time_s", text: () => "the original", frameAnchor: "right", dy: 9 }),
      Plot.dot(timed, { ...place, title: "text" }),
      Plot.dot(records, { ...place, fill: BLUE, r: 4, title: "text" }),
    ],
  };
}

function table(timed: Timed[]): HTMLElement {
  const fastest = timed.toSorted((one, other) => one.time_s - other.time_s);
  const hasEnergy = timed.some(({ energy_j }) => energy_j);
  const row = (tag: "th" | "td", name: string, time: string, energy: string) =>
    element(
      "tr",
      "",
      element("th", "", name),
      ...[time, ...(hasEnergy ? [energy] : [])].map((text) => element(tag, "", text)),
    );
  const rows = fastest
    .filter(({ pareto }, index) => pareto || index < MOST_ROWS)
    .map(({ text, time_s, energy_j }) =>
      row("td", text, withUnit(time_s, "s", 3), energy_j ? withUnit(energy_j, "J", 3) : ""),
    );
  return element(
    "div",
    "scrolls",
    element("table", "", row("th", "Best variants", "Time", "Energy"), ...rows),
  );
}

// The page of "Compare devices": the verdict, the ranges on one axis, and the figures.

import * as Plot from "@observablehq/plot";

import type { RankedDevice, Ranking } from "../src/ranking/ranking";
import { chart, element, list, start } from "./page";
import { logAxis } from "./units";
import "./ranking.css";

const FIGURES = { time_s: "Time", energy_j: "Energy", power_w: "Power" } as const;
const ROW_PX = 20;
const LETTER_PX = 7;
const MOST_PARTS = 8;

start((ranking: Ranking) => [
  element("h1", "", ranking.title),
  ...ranking.verdict.map((line, index) => element("p", "", index ? line : element("b", "", line))),
  ...(ranking.devices.length ? [chart(() => ranges(ranking)), table(ranking.devices)] : []),
  ...list("Parts, by their share on the first device", ranking.parts.length > 1 ? parts(ranking) : []),
  ...list("Left out of every figure", ranking.left_out_text),
  ...list("Notes", ranking.notes),
]);

function ranges({ devices, goal }: Ranking): Plot.PlotOptions {
  const [figure, unit] = goal.by === "time" ? (["time_s", "s"] as const) : (["energy_j", "J"] as const);
  const rows = devices.map((device, y) => ({
    y,
    ...device[figure],
    colour: device.rank ? "var(--vscode-charts-blue)" : "var(--vscode-descriptionForeground)",
    fill: device.rank ? "var(--vscode-charts-blue)" : "var(--plot-background)",
  }));
  const hollow = devices.some(({ rank }) => !rank) ? "; a hollow dot misses a limit" : "";
  return {
    height: ROW_PX * rows.length + 56,
    marginLeft: 16 + LETTER_PX * Math.max(...devices.map(({ name }) => name.length)),
    marginBottom: 40,
    x: logAxis(
      `${FIGURES[figure]}, with its range${hollow}`,
      unit,
      rows.flatMap(({ low, high }) => [low, high]),
    ),
    y: { type: "point", label: null, tickSize: 0, tickFormat: (y: number) => devices[y]?.name },
    color: { type: "identity" },
    marks: [
      Plot.ruleY(rows, { y: "y", x1: "low", x2: "high", stroke: "colour", strokeWidth: 2 }),
      Plot.dot(rows, { y: "y", x: "value", r: 4, stroke: "colour", fill: "fill" }),
    ],
  };
}

function table(devices: RankedDevice[]): HTMLElement {
  const hasLimits = devices.some(({ meets }) => meets);
  const headings = ["Device", ...Object.values(FIGURES), ...(hasLimits ? ["In limits"] : []), "Evidence"];
  const cell = (tag: "th" | "td", text: string, note: string) =>
    element(tag, "", text, element("small", "", note));
  const rows = devices.map((device) => {
    const where = `${device.on.join(" + ").toUpperCase()}, ${device.mode}`;
    return element(
      "tr",
      "",
      cell("th", device.rank ? `${device.rank}. ${device.name}` : device.name, where),
      ...(Object.keys(FIGURES) as (keyof typeof FIGURES)[]).map((figure) =>
        cell("td", ...device.text[figure]),
      ),
      ...(hasLimits ? [element("td", "", device.meets ?? "")] : []),
      element("td", "evidence", device.evidence),
    );
  });
  const heading = element("tr", "", ...headings.map((text) => element("th", "", text)));
  return element("div", "scrolls", element("table", "", heading, ...rows));
}

function parts(ranking: Ranking): string[] {
  const lines = ranking.parts.slice(0, MOST_PARTS).map(({ name, lines, share, runs }) => {
    const part = share === null ? "" : `: ${Math.round(100 * share)}%`;
    return `${name}, line ${lines.join(", ")}${part}${runs && runs > 1 ? `, in ${Math.round(runs)} runs` : ""}`;
  });
  const more = ranking.parts.length - lines.length;
  return more ? [...lines, `… and ${more} more`] : lines;
}

// One loop's plots: where its time goes, and its gain against its size.

import { compact, logAxis, noGainLine, plainAxis, times } from "./chart.js";

/** @import { Data } from "plotly.js" */
/** @import { Figure, Palette } from "./chart.js" */
/** @import { Curve, Figures, PartKind } from "./data" */

/**
 * For themes and eyes with few colours. view.css repeats them in the table's swatches.
 * @type {Record<PartKind, "" | "/" | "\\" | "|" | "-">}
 */
const HATCHING = { compute: "", kernels: "", memory: "/", copies: "\\", launch: "|", host: "-" };

/**
 * The parts of the offloaded version's time, which the table below it names.
 * @param {Figures} figures
 * @param {Palette} colour
 * @returns {Figure}
 */
export function timeSplit({ parts, gpu }, colour) {
  return {
    traces: parts.map(({ kind, seconds }) => ({
      type: "bar",
      orientation: "h",
      x: [(100 * seconds) / gpu.seconds],
      y: [0],
      marker: {
        color: colour(kind),
        line: { color: colour("paper"), width: 1 },
        pattern: {
          shape: HATCHING[kind],
          fillmode: "overlay",
          fgcolor: colour("paper"),
          size: 7,
          solidity: 0.2,
        },
      },
    })),
    layout: {
      height: 44,
      barmode: "stack",
      bargap: 0,
      margin: { t: 2, r: 16, b: 18, l: 8 },
      xaxis: { ...plainAxis(colour, ""), range: [0, 100], dtick: 25, ticksuffix: "%", showgrid: false },
      yaxis: { visible: false },
    },
  };
}

/**
 * @param {Curve} curve
 * @param {Figures} figures Those at the present sizes.
 * @param {Palette} colour
 * @returns {Figure}
 */
export function gainAgainstSize({ points, size, breakEven }, figures, colour) {
  const x = points.map(({ value }) => value);
  const [lows, highs] = [points.map(({ gain }) => gain.low), points.map(({ gain }) => gain.high)];
  const now = figures.sizes.find(({ name }) => name === size)?.value;
  const here = now && figures.gain ? [{ value: now, gain: figures.gain.value }] : [];
  const turn = breakEven && breakEven.value > 1 ? [breakEven.value] : [];
  /** @type {Data[]} */
  const traces = [
    { x, y: lows, mode: "lines", line: { width: 0 } },
    { x, y: highs, mode: "lines", line: { width: 0 }, fill: "tonexty", fillcolor: colour("dot", 0.2) },
    { x, y: points.map(({ gain }) => gain.value), mode: "lines", line: { color: colour("dot"), width: 2 } },
    {
      x: here.map(({ value }) => value),
      y: here.map(({ gain }) => gain),
      mode: "markers",
      marker: { color: colour("text"), size: 9 },
    },
  ];
  const sizes = [...x, ...turn, ...here.map(({ value }) => value)];
  const gains = [1, ...lows, ...highs, ...here.map(({ gain }) => gain)];
  return {
    traces,
    layout: {
      height: 190,
      margin: { t: 6, r: 16, b: 22, l: 48 },
      xaxis: logAxis(colour, sizes, "", compact),
      yaxis: logAxis(colour, gains, "Energy gain", times),
      shapes: [
        noGainLine(colour),
        ...turn.map((value) => ({
          type: /** @type {const} */ ("line"),
          yref: /** @type {const} */ ("paper"),
          ...{ x0: value, x1: value, y0: 0, y1: 1 },
          line: { color: colour("front"), width: 1.5, dash: /** @type {const} */ ("dash") },
        })),
      ],
      annotations: turn.map((value) => ({
        x: Math.log10(value),
        yref: "paper",
        y: 1,
        text: "break-even",
        showarrow: false,
        xanchor: "left",
        xshift: 3,
      })),
    },
  };
}

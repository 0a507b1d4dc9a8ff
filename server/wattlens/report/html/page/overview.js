// Every candidate on a plot of energy gain against effort.

import { Chart, compact, logAxis, noGainLine, times } from "./chart.js";
import { element, withAttributes } from "./dom.js";
import { paretoFront, placeOf } from "./ranking.js";

/** @import { Data, PlotMouseEvent } from "plotly.js" */
/** @import { Figure, Palette } from "./chart.js" */
/** @import { Candidate, Evidence, Range } from "./data" */
/** @import { Plotter } from "./host" */
/** @import { Actions, Entry } from "./list.js" */

/** @typedef {Entry & { effort: number, gain: number, range: Range, isCold: boolean }} Dot */
/** @typedef {keyof typeof EFFORTS} EffortKind */

export const EFFORTS = {
  lines: { name: "Lines to write", title: "Effort: lines of CUDA to write (predicted)", text: compact },
  ratio: {
    name: "Halstead ratio",
    title: "Halstead effort of the port over the loop's (predicted)",
    text: times,
  },
};
/** @type {Record<Evidence, [symbol: string, glyph: string]>} */
const MARKS = {
  estimated: ["circle", "●"],
  calibrated: ["triangle-up", "▲"],
  profiled: ["square", "■"],
  measured: ["diamond", "◆"],
};
const UNPROFILED_PX = 9;
const WHOLE_RUN_PX = 32;
const EDITED_PX = 12;
const LEAST_PX = 6;
const MOST_RANKS = 3;
const FEW = 15;
const CROWD = 40;
/** @type {Partial<Record<string, [along: "effort" | "gain", step: number]>>} */
const ARROWS = {
  ArrowLeft: ["effort", -1],
  ArrowRight: ["effort", 1],
  ArrowDown: ["gain", -1],
  ArrowUp: ["gain", 1],
};

export class Overview {
  /** @type {Dot[]} */
  #dots = [];
  /** @type {Dot[]} */
  #front = [];
  /** @type {EffortKind} */
  #effort = "lines";
  /** @type {string | undefined} */
  #selected;
  /** @type {Range | undefined} */
  #edited;
  /** @type {{ x?: number[], y?: number[] }} */
  #zoom = {};
  #chart;
  #tip = element("div", "tip");
  #legend = element("p", "legend");

  /**
   * @param {Plotter} plotter
   * @param {Actions} actions
   */
  constructor(plotter, actions) {
    const keys = "Left and right go by effort, up and down by gain, and Enter opens the loop.";
    this.#chart = new Chart(plotter, `Energy gain against effort. ${keys}`);
    withAttributes(this.#chart.element, { role: "application", tabindex: "0" });
    this.#tip.hidden = true;
    this.element = element("div", "overview", this.#chart.element, this.#tip, this.#legend);
    this.#chart.element.addEventListener("keydown", (event) => {
      if (this.#pressed(event.key, actions)) event.preventDefault();
    });
    this.#chart.onFirstDrawn = (drawn) => {
      drawn.on("plotly_click", (event) => {
        const dot = this.#dotOf(event);
        if (dot) actions.click(dot.candidate);
      });
      drawn.on("plotly_hover", (event) => {
        this.#showTip(event);
      });
      // The zoom is kept here, so that the ticks are chosen again and it outlasts new findings.
      drawn.on("plotly_relayout", (change) => {
        const x = valuesAt(change["xaxis.range[0]"], change["xaxis.range[1]"]);
        const y = valuesAt(change["yaxis.range[0]"], change["yaxis.range[1]"]);
        if (x ?? y) this.#zoomTo({ x: x ?? this.#zoom.x, y: y ?? this.#zoom.y });
      });
      drawn.on("plotly_doubleclick", () => {
        this.#zoomTo({});
      });
      drawn.on("plotly_unhover", () => (this.#tip.hidden = true));
    };
  }

  /**
   * Gives the candidates on the front.
   * @param {Entry[]} entries
   * @param {EffortKind} effort
   */
  show(entries, effort) {
    if (effort !== this.#effort) this.#zoom = {};
    this.#effort = effort;
    this.#dots = entries.flatMap((entry) => {
      const { gain: range, effort: efforts, isCold, tags } = entry.candidate;
      return range && efforts
        ? [
            {
              ...entry,
              effort: efforts[effort],
              gain: range.value,
              range,
              isCold,
              isPorted: tags.includes("ported"),
            },
          ]
        : [];
    });
    this.#front = paretoFront(this.#dots);
    this.element.hidden = this.#dots.length === 0;
    return new Set(this.#front.map(({ candidate }) => candidate));
  }

  /**
   * @param {string | undefined} id
   * @param {Range} [edited] Its gain at the sizes that the user typed.
   */
  select(id, edited) {
    if (id === this.#selected && edited === this.#edited) return;
    [this.#selected, this.#edited] = [id, edited];
    this.redraw();
  }

  redraw() {
    this.#legend.replaceChildren(...legendOf(this.#dots, this.#edited !== undefined));
    if (this.#zoom.x ?? this.#zoom.y)
      this.#legend.append(element("b", "", "Zoomed: double-click to see all"));
    if (this.#dots.length) this.#chart.draw((colour) => this.#figure(colour));
  }

  /** @param {{ x?: number[], y?: number[] }} zoom */
  #zoomTo(zoom) {
    this.#zoom = zoom;
    this.redraw();
  }

  get #current() {
    return this.#dots.find(({ candidate }) => candidate.id === this.#selected);
  }

  /**
   * @param {Palette} colour
   * @returns {Figure}
   */
  #figure(colour) {
    const [dots, front, current] = [this.#dots, this.#front, this.#current];
    const rest = dots.filter((dot) => !front.includes(dot));
    const edited = current && this.#edited && { ...current, gain: this.#edited.value, range: this.#edited };
    const gains = [...dots, ...(edited ? [edited] : [])].flatMap(({ range }) => [range.low, range.high]);
    const efforts = dots.map(({ effort }) => effort);
    const { title, text } = EFFORTS[this.#effort];
    const isProfiled = dots.some(({ candidate }) => candidate.share !== null);
    const isCrowded = dots.length > CROWD;
    /** @type {(some: Dot[], name: string) => Data} */
    const marks = (some, name) => ({
      ...at(some),
      name,
      mode: "markers",
      hoverinfo: "none",
      customdata: some.map(({ rank }) => rank),
      marker: {
        symbol: some.map(({ candidate }) => MARKS[candidate.evidence][0]),
        size: some.map(({ candidate }) =>
          isCrowded && name === "dot" && !isProfiled ? LEAST_PX : diameter(candidate),
        ),
        color: some.map(({ candidate }) => colour(name, candidate.share === null && isProfiled ? 0 : 0.7)),
        opacity: 1,
        line: { color: colour(name), width: isCrowded ? 1 : 1.5 },
      },
    });
    /** @type {(some: Dot[], name: string, symbol: string) => Data} */
    const ring = (some, name, symbol) => ({
      ...at(some),
      mode: "markers",
      hoverinfo: "skip",
      marker: {
        symbol,
        size: some.map(({ candidate }) => (name === "edited" ? EDITED_PX : 1.3 * diameter(candidate) + 8)),
        color: colour(name),
        opacity: 1,
        line: { width: name === "edited" ? 0 : 2 },
      },
    });
    const warm = rest.filter(({ isCold }) => !isCold);
    const cold = rest.filter(({ isCold }) => isCold);
    return {
      traces: [
        whiskers(rest, colour("dot", isCrowded ? 0.14 : 0.65)),
        whiskers(front, colour("front", 0.7)),
        {
          ...at(front),
          mode: "lines",
          hoverinfo: "skip",
          line: { dash: "dash", width: 1.5, color: colour("front") },
        },
        marks(cold, "quiet"),
        marks(warm, "dot"),
        marks(front, "front"),
        whiskers(current ? [current] : [], colour("text")),
        ring(current ? [current] : [], "text", "circle-open"),
        whiskers(edited ? [edited] : [], colour("edited")),
        ring(edited ? [edited] : [], "edited", "x"),
      ],
      layout: {
        height: Math.min(440, Math.max(260, 0.6 * this.#chart.element.clientWidth)),
        margin: { t: 8, r: 12, b: 40, l: 48 },
        // With room on the left for the ranks.
        xaxis: logAxis(colour, this.#zoom.x ?? [0.9 * Math.min(...efforts), ...efforts], title, text),
        yaxis: logAxis(colour, this.#zoom.y ?? [1, ...gains], "Energy gain: CPU over GPU", times),
        shapes: [noGainLine(colour)],
        annotations: labelled([...front, ...(dots.length > FEW ? [] : rest)]).map(({ dot, ranks }) => ({
          x: Math.log10(dot.effort),
          y: Math.log10(dot.gain),
          text: ranks.slice(0, MOST_RANKS).join(", ") + (ranks.length > MOST_RANKS ? "…" : ""),
          showarrow: false,
          xanchor: "right",
          xshift: -0.5 * diameter(dot.candidate) - 6,
          yshift: 0.4 * diameter(dot.candidate) + 6,
        })),
        hovermode: "closest",
        dragmode: "zoom",
      },
    };
  }

  /**
   * @param {string} key
   * @param {Actions} actions
   */
  #pressed(key, actions) {
    const [current, arrow] = [this.#current, ARROWS[key]];
    if (key === "Escape") this.#zoomTo({});
    if (key === "Enter" && current) actions.enter(current.candidate);
    if (!arrow) return key === "Enter";
    const [along, step] = arrow;
    const row = this.#dots.toSorted((a, b) => a[along] - b[along] || a.gain - b.gain);
    const next = current ? row[row.indexOf(current) + step] : row[0];
    if (next) actions.select(next.candidate);
    return true;
  }

  /** @param {PlotMouseEvent} event */
  #dotOf({ points }) {
    return this.#dots.find(({ rank }) => rank === points[0]?.customdata);
  }

  /** @param {PlotMouseEvent} hover */
  #showTip(hover) {
    const dot = this.#dotOf(hover);
    if (!dot) return;
    const { candidate, rank } = dot;
    const { gain, effort, evidence, share } = candidate.text;
    this.#tip.replaceChildren(
      element("b", "", `${rank}. ${candidate.function}`),
      element("small", "", placeOf(candidate)),
      [gain, effort, evidence, share].filter(Boolean).join(" · "),
    );
    this.#tip.hidden = false;
    const box = this.element.getBoundingClientRect();
    const left = Math.min(hover.event.clientX - box.left + 14, box.width - this.#tip.offsetWidth);
    this.#tip.style.left = `${Math.max(0, left)}px`;
    this.#tip.style.top = `${hover.event.clientY - box.top + 16}px`;
  }
}

/** @param {...unknown} powers Of ten, as Plotly gives the ends of a logarithmic axis. */
function valuesAt(...powers) {
  return powers.every((power) => typeof power === "number") ? powers.map((power) => 10 ** power) : undefined;
}

/** @param {Dot[]} dots */
function at(dots) {
  return { x: dots.map(({ effort }) => effort), y: dots.map(({ gain }) => gain) };
}

/**
 * One path for all, since an error bar each is slow by the thousand.
 * @param {Dot[]} dots
 * @param {string} color
 * @returns {Data}
 */
function whiskers(dots, color) {
  return {
    x: dots.flatMap(({ effort }) => [effort, effort, null]),
    y: dots.flatMap(({ range }) => [range.low, range.high, null]),
    mode: "lines",
    hoverinfo: "skip",
    line: { color, width: 1.5 },
  };
}

/**
 * The area follows the share.
 * @param {Candidate} candidate
 */
function diameter({ share }) {
  return share === null ? UNPROFILED_PX : Math.max(LEAST_PX, WHOLE_RUN_PX * Math.sqrt(share));
}

/**
 * Those that lie on each other share a label.
 * @param {Dot[]} dots
 */
function labelled(dots) {
  /** @type {(a: number, b: number, factor: number) => boolean} */
  const within = (a, b, factor) => Math.max(a / b, b / a) < factor;
  /** @type {{ dot: Dot, ranks: number[] }[]} */
  const kept = [];
  for (const dot of dots) {
    const near = kept.find(
      (one) => within(one.dot.effort, dot.effort, 1.04) && within(one.dot.gain, dot.gain, 1.25),
    );
    if (near) near.ranks.push(dot.rank);
    else kept.push({ dot, ranks: [dot.rank] });
  }
  return kept;
}

/**
 * @param {Dot[]} dots
 * @param {boolean} isEdited
 */
function legendOf(dots, isEdited) {
  /** @type {(colour: string, glyph: string, text: string) => HTMLElement} */
  const key = (colour, glyph, text) => element("span", "", element("span", `glyph ${colour}`, glyph), text);
  const candidates = dots.map(({ candidate }) => candidate);
  const profiled = candidates.filter(({ share }) => share !== null).length;
  const faint = profiled < dots.length ? "; hollow: not profiled" : "";
  return [
    key("front", "╍", "Pareto front"),
    key("dot", "│", "range"),
    ...Object.entries(MARKS)
      .filter(([evidence]) => candidates.some((one) => one.evidence === evidence))
      .map(([evidence, [, glyph]]) => key("dot", glyph, evidence)),
    ...(dots.some(({ isCold }) => isCold) ? [element("span", "", "grey: cold")] : []),
    ...(isEdited ? [key("edited", "✖", "at your sizes")] : []),
    element(
      "span",
      "",
      profiled
        ? `Area: share of the run${faint}`
        : "Numbers are ranks. A profile sizes points by share of the run.",
    ),
  ];
}

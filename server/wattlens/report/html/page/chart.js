// Plotly reads tags in text, so it is only ever given numbers and this page's own words.

import { element, withAttributes } from "./dom.js";

/** @import { Data, Layout, LayoutAxis, PlotlyHTMLElement } from "plotly.js" */
/** @import { Plotter } from "./host" */

/** @typedef {(name: string, opacity?: number) => string} Palette */
/** @typedef {{ traces: Data[], layout: Partial<Layout> }} Figure */

const MOST_TICKS = 7;

/** It is drawn again when its width or the theme changes. */
export class Chart {
  /** @type {((colour: Palette) => Figure) | undefined} */
  #figure;
  #plotter;
  #colour = themePalette();
  #width = 0;
  #frame = 0;
  #isHooked = false;
  /** @type {(drawn: PlotlyHTMLElement) => void} */
  onFirstDrawn = () => undefined;

  /**
   * @param {Plotter} plotter
   * @param {string} label
   */
  constructor(plotter, label) {
    this.#plotter = plotter;
    this.element = withAttributes(element("div", "chart"), { role: "img", "aria-label": label });
    new ResizeObserver(() => {
      if (this.element.clientWidth !== this.#width) this.#schedule();
    }).observe(this.element);
    const restyle = () => {
      this.#colour = themePalette();
      this.#schedule();
    };
    // VS Code sets a theme's colours on the root.
    new MutationObserver(restyle).observe(document.documentElement, { attributeFilter: ["style"] });
    for (const query of ["prefers-color-scheme: dark", "prefers-contrast: more", "forced-colors: active"]) {
      matchMedia(`(${query})`).addEventListener("change", restyle);
    }
  }

  /** @param {(colour: Palette) => Figure} figure */
  draw(figure) {
    this.#figure = figure;
    this.#schedule();
  }

  /** At most once a frame, however fast the keys come. */
  #schedule() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => void this.#redraw());
  }

  async #redraw() {
    this.#width = this.element.clientWidth;
    if (!this.#figure || !this.#width) return;
    const colour = this.#colour;
    const { traces, layout } = this.#figure(colour);
    const drawn = await this.#plotter.react(
      this.element,
      traces,
      {
        width: this.#width,
        font: { family: getComputedStyle(this.element).fontFamily, size: 11, color: colour("text") },
        paper_bgcolor: "rgba(0,0,0,0)",
        plot_bgcolor: "rgba(0,0,0,0)",
        showlegend: false,
        hovermode: false,
        dragmode: false,
        ...layout,
      },
      { displayModeBar: false, showTips: false, showAxisDragHandles: false, doubleClick: false },
    );
    if (!this.#isHooked) this.onFirstDrawn(drawn);
    this.#isHooked = true;
  }
}

/**
 * Plotly cannot read CSS variables, so each `--decision-NAME` is resolved for it.
 * @returns {Palette}
 */
function themePalette() {
  /** @type {Map<string, number[]>} */
  const known = new Map();
  return (name, opacity = 1) => {
    const [red, green, blue, alpha = 1] = known.get(name) ?? resolved(name);
    known.set(name, [red ?? 0, green ?? 0, blue ?? 0, alpha]);
    return `rgba(${[red, green, blue, alpha * opacity].join(",")})`;
  };
}

/** @param {string} name */
function resolved(name) {
  const probe = document.body.appendChild(element("span", "probe"));
  probe.style.color = `var(--decision-${name})`;
  const channels = getComputedStyle(probe).color.match(/[\d.]+/g) ?? [];
  probe.remove();
  return channels.map(Number);
}

/**
 * @param {Palette} colour
 * @param {number[]} values All that it must hold.
 * @param {string} title
 * @param {(value: number) => string} text
 * @returns {Partial<LayoutAxis>}
 */
export function logAxis(colour, values, title, text) {
  const powers = values.map(Math.log10);
  const [least, most] = [powers.reduce((a, b) => Math.min(a, b)), powers.reduce((a, b) => Math.max(a, b))];
  const margin = Math.max(0.04, 0.06 * (most - least));
  const range = [least - margin, most + margin];
  const ticks = roundValues(least - margin, most + margin);
  return {
    ...plainAxis(colour, title),
    type: "log",
    range,
    tickvals: ticks,
    ticktext: ticks.map(text),
  };
}

/**
 * @param {Palette} colour
 * @param {string} title
 * @returns {Partial<LayoutAxis>}
 */
export function plainAxis(colour, title) {
  return {
    title: { text: title, standoff: title ? 6 : 0, font: { size: title ? 11 : 1, color: colour("quiet") } },
    gridcolor: colour("grid"),
    linecolor: colour("quiet"),
    showline: true,
    zeroline: false,
    automargin: true,
    tickangle: 0,
  };
}

/**
 * The finest round values between two powers of ten that are not too many.
 * @param {number} low
 * @param {number} high
 */
function roundValues(low, high) {
  const first = Math.floor(low);
  const decades = Array.from({ length: Math.ceil(high) - first + 1 }, (_, index) => first + index);
  const choices = [[1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8], [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map(
    (steps) =>
      decades
        .flatMap((power) => steps.map((step) => Number(`${step}e${power}`)))
        .filter((value) => low <= Math.log10(value) && Math.log10(value) <= high),
  );
  const sparse = choices.at(-1) ?? [];
  const stride = Math.ceil(sparse.length / MOST_TICKS);
  return (
    choices.find((ticks) => ticks.length <= MOST_TICKS) ??
    sparse.filter((value) => Math.round(Math.log10(value)) % stride === 0)
  );
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 2 });

/** @param {number} value */
export function compact(value) {
  return COMPACT.format(value).replace("K", "k").replace("B", "G");
}

/** @param {number} value */
export function times(value) {
  return `${compact(value)}×`;
}

/**
 * The line at which a gain turns into a loss.
 * @param {Palette} colour
 * @returns {Layout["shapes"][number]}
 */
export function noGainLine(colour) {
  const line = { color: colour("quiet"), width: 1, dash: /** @type {const} */ ("dot") };
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: 1, y1: 1, line, layer: "below" };
}

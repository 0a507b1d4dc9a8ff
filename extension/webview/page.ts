// What every page needs. Text only ever becomes text nodes, since names and messages come from the board.

import * as Plot from "@observablehq/plot";

import { element } from "../../server/wattlens/report/html/page/dom.js";
import "./page.css";

export { element };

declare function acquireVsCodeApi(): { postMessage: (message: unknown) => void };

/** Asks the extension for the page's data, and draws whatever it sends. */
export function start(draw: (data: never) => Node[]): void {
  window.addEventListener("message", (event) => {
    document.querySelector("main")?.replaceChildren(...draw(event.data as never));
  });
  acquireVsCodeApi().postMessage("ready");
}

/** A plot that is drawn again whenever its width changes. */
export function chart(options: (width: number) => Plot.PlotOptions): HTMLElement {
  const holder = element("div", "chart");
  let drawn = 0;
  new ResizeObserver(() => {
    if (holder.clientWidth === drawn || holder.clientWidth === 0) return;
    drawn = holder.clientWidth;
    const plot = Plot.plot({ width: drawn, ...options(drawn) });
    // The content policy forbids Plot's inline styles; page.css stands in for them.
    for (const style of Array.from(plot.querySelectorAll("style"))) style.remove();
    holder.replaceChildren(plot);
  }).observe(holder);
  return holder;
}

/** Nothing, if there are no lines. */
export function list(title: string, lines: string[]): HTMLElement[] {
  const items = lines.map((line) => element("li", "", line));
  return items.length ? [element("h2", "", title), element("ul", "", ...items)] : [];
}

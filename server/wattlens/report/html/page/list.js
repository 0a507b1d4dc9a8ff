// The candidates by rank, as one stop for the Tab key.

import { element, withAttributes } from "./dom.js";
import { placeOf } from "./ranking.js";

/** @import { Candidate } from "./data" */

/** @typedef {{ candidate: Candidate, rank: number }} Entry */
/** @typedef {Record<"select" | "click" | "enter", (candidate: Candidate) => void>} Actions */

/** @type {Partial<Record<string, number>>} */
const MOVES = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

export class CandidateList {
  /** @type {Entry[]} */
  #entries = [];
  #index = -1;
  #actions;
  #box = withAttributes(element("div", "rows"), {
    role: "listbox",
    tabindex: "0",
    "aria-label": "Candidates by rank. Enter opens the loop.",
  });

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
    const headings = ["#", "Loop", "Energy gain", "Saves a call"].map((text) => element("span", "", text));
    const heading = withAttributes(element("div", "row heading", ...headings), { "aria-hidden": "true" });
    this.element = element("div", "candidates", heading, this.#box);
    this.#box.addEventListener("keydown", (event) => {
      const [move, current] = [MOVES[event.key], this.#entries[this.#index]];
      const next = move && this.#entries[Math.max(0, Math.min(this.#entries.length - 1, this.#index + move))];
      if (next) actions.select(next.candidate);
      else if (event.key === "Enter" && current) actions.enter(current.candidate);
      else return;
      event.preventDefault();
    });
  }

  /**
   * @param {Entry[]} entries
   * @param {Set<Candidate>} front
   */
  show(entries, front) {
    this.#entries = entries;
    this.element.hidden = entries.length === 0;
    const rows = document.createDocumentFragment();
    for (const entry of entries) rows.append(this.#row(entry, front.has(entry.candidate)));
    this.#box.replaceChildren(rows);
  }

  /**
   * @param {string | undefined} id
   * @param {boolean} scrolls
   */
  select(id, scrolls) {
    const box = this.#box;
    box.children[this.#index]?.setAttribute("aria-selected", "false");
    this.#index = this.#entries.findIndex(({ candidate }) => candidate.id === id);
    const row = box.children[this.#index];
    row?.setAttribute("aria-selected", "true");
    box.setAttribute("aria-activedescendant", row?.id ?? "");
    if (!scrolls || !(row instanceof HTMLElement)) return;
    // scrollIntoView would also move the page, and the plot from under the pointer.
    const least = row.offsetTop + row.offsetHeight - box.clientHeight;
    box.scrollTop = Math.min(row.offsetTop, Math.max(least, box.scrollTop));
  }

  /**
   * @param {Entry} entry
   * @param {boolean} isOnFront
   */
  #row({ candidate, rank }, isOnFront) {
    const { gain, effort, evidence, saves, share } = candidate.text;
    const words = [...(isOnFront ? ["front"] : []), ...(candidate.isCold ? ["cold"] : []), ...candidate.tags];
    const tags = words.map((word) => element("span", word === "front" ? "tag front" : "tag quiet", word));
    const name = element("span", "name", element("span", "", candidate.function), ...tags);
    const row = element(
      "div",
      "row",
      element("span", "quiet", String(rank)),
      element("span", "", name, element("small", "path", element("bdi", "", placeOf(candidate)))),
      element("span", "", gain, element("small", "", [effort, evidence].filter(Boolean).join(" · "))),
      element("span", "", saves, element("small", "", share)),
    );
    row.addEventListener("click", () => {
      this.#actions.click(candidate);
    });
    const title = `${placeOf(candidate)}\n${candidate.text.summary}`;
    return withAttributes(row, { role: "option", id: `rank-${rank}`, "aria-selected": "false", title });
  }
}

// The decision view: a filter, the plot and the list, beside one loop's details.

import { DetailsPane } from "./details.js";
import { element, withAttributes } from "./dom.js";
import { CandidateList } from "./list.js";
import { EFFORTS, Overview } from "./overview.js";
import { placeOf, ranked, statusOf, troubles } from "./ranking.js";

/** @import { Survey } from "./data" */
/** @import { Host } from "./host" */
/** @import { Trouble } from "./ranking.js" */
/** @import { Actions, Entry } from "./list.js" */

const NO_CANDIDATE =
  "A candidate is a loop that can run in parallel, and would save energy on the GPU. Each loop's lens, and " +
  "“wattlens analyze --all”, say why it is none. Real sizes, or missing headers' folders, may change that.";

export class DecisionView {
  /** @type {Entry[]} */
  #all = [];
  /** @type {Entry[]} */
  #shown = [];
  /**
   * Until the user chooses, the first is selected.
   * @type {string | undefined}
   */
  #chosen;
  /** @type {string | undefined} */
  #selected;
  #overview;
  #list;
  #details;
  #status = element("p", "quiet");
  #empty = element("p", "empty");
  #problems = element("div", "problems");
  #shownTroubles = "";
  #includeOption;
  #filter = withAttributes(element("input", ""), {
    type: "search",
    placeholder: "Filter by function or path",
    "aria-label": "Filter by function or path",
  });
  #effort = element(
    "select",
    "",
    ...Object.entries(EFFORTS).map(([kind, { name }]) => new Option(name, kind)),
  );
  #controls = element("div", "controls", this.#filter, element("label", "", "Effort ", this.#effort));

  /**
   * @param {HTMLElement} root
   * @param {Host} host
   */
  constructor(root, host) {
    /** @type {Actions} */
    const actions = {
      select: ({ id }) => {
        this.select(id);
      },
      click: (candidate) => {
        this.select(candidate.id);
        host.editor?.open(candidate, false);
      },
      enter: (candidate) => {
        if (host.editor) host.editor.open(candidate, true);
        else this.#details.element.querySelector("pre")?.focus();
      },
    };
    this.#includeOption = host.editor ? "wattlens.includePaths" : "-I";
    this.#overview = new Overview(host.plotter, actions);
    this.#list = new CandidateList(actions);
    this.#details = new DetailsPane(host, (gain) => {
      this.#overview.select(this.#selected, gain);
    });
    // While files are read the first changes, and must not take the user's edits with it.
    this.#details.element.addEventListener("focusin", () => (this.#chosen = this.#selected));
    for (const control of [this.#filter, this.#effort]) {
      control.addEventListener("input", () => {
        this.#draw(false);
      });
    }
    const all = [this.#controls, this.#empty, this.#overview.element, this.#list.element, this.#problems];
    root.replaceChildren(
      element("header", "", element("h1", "", "Offload candidates"), this.#status),
      element("div", "panes", element("div", "all", ...all), this.#details.element),
    );
  }

  /** @param {Survey} survey */
  show(survey) {
    this.#all = ranked(survey).map((candidate, index) => ({ candidate, rank: index + 1 }));
    const devices = [...new Set(this.#all.map(({ candidate }) => candidate.device))];
    const where = devices.length ? ` For ${devices.join(" and ")}.` : "";
    this.#status.textContent = statusOf(survey) + where;
    this.#controls.hidden = this.#all.length === 0;
    this.#empty.textContent = survey.state === "done" && survey.total ? NO_CANDIDATE : "";
    this.#showTroubles(troubles(survey, this.#includeOption));
    this.#draw(survey.state === "done");
  }

  /** @param {string} id */
  select(id) {
    this.#chosen = id;
    if (this.#shown.some(({ candidate }) => candidate.id === id)) {
      this.#showSelection(false);
    } else {
      this.#filter.value = "";
      this.#draw(false);
    }
  }

  /** @param {Trouble[]} groups */
  #showTroubles(groups) {
    // Drawing them again would fold them.
    if (this.#shownTroubles === (this.#shownTroubles = JSON.stringify(groups))) return;
    this.#problems.replaceChildren(
      ...groups.map(({ title, files }) => {
        const lines = files.map(({ label, text }) => element("li", "", `${label}: ${text}`));
        return element("details", "", element("summary", "", title), element("ul", "", ...lines));
      }),
    );
  }

  /** @param {boolean} mayBeStale */
  #draw(mayBeStale) {
    const words = this.#filter.value.toLowerCase().split(/\s+/);
    this.#shown = this.#all.filter(({ candidate }) => {
      const text = `${candidate.function} ${placeOf(candidate)}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    if (this.#all.length) this.#empty.textContent = "No candidate matches the filter.";
    this.#empty.hidden = this.#shown.length > 0;
    const front = this.#overview.show(this.#shown, this.#effort.value === "ratio" ? "ratio" : "lines");
    this.#list.show(this.#shown, front);
    this.#showSelection(mayBeStale);
  }

  /** @param {boolean} mayBeStale */
  #showSelection(mayBeStale) {
    const entry = this.#shown.find(({ candidate }) => candidate.id === this.#chosen) ?? this.#shown[0];
    const id = entry?.candidate.id;
    const isNew = id !== this.#selected;
    this.#selected = id;
    this.#list.select(id, isNew);
    if (isNew) this.#overview.select(id);
    else this.#overview.redraw();
    this.#details.show(entry, mayBeStale);
  }
}

// One loop's details, which follow its sizes.

import { Chart } from "./chart.js";
import { gainAgainstSize, timeSplit } from "./detailPlots.js";
import { button, element, withAttributes } from "./dom.js";
import { placeOf } from "./ranking.js";
import { SizeFields } from "./sizes.js";
import { deviceRows, timeRows, usualEvidence } from "./tables.js";

/** @import { Candidate, Curve, Details, Edits, Figures, Range } from "./data" */
/** @import { Host } from "./host" */
/** @import { Entry } from "./list.js" */

const NOTES = {
  modelled: "Compute and memory overlap in the model, so only what the kernels wait for counts.",
  timed: "Timed on the board, which does not tell compute from memory.",
  offline: "Other sizes need wattlens itself: analyze --set NAME=VALUE.",
  typed: "Type a number or a product, such as 1920*1080, and press Enter.",
};

export class DetailsPane {
  /** @type {Candidate | undefined} */
  #candidate;
  /** @type {Edits} */
  #edits = {};
  /** @type {Figures["sizes"]} */
  #sizesShown = [];
  /** @type {HTMLButtonElement | undefined} */
  #keep;
  #asked = 0;
  /** Ends once the newest request has been answered. */
  #answered = Promise.resolve();
  #host;
  #onGain;
  #sizes;
  #split;
  #curve;
  #title = element("h2", "");
  #place = element("p", "quiet");
  #headline = element("p", "headline");
  #basis = element("p", "quiet");
  #error = withAttributes(element("p", "caution"), { role: "alert" });
  #sizeNote = element("p", "note");
  #timeTable = element("table", "times");
  #timeNote = element("p", "note");
  #curveTitle = element("h3", "");
  #curveNote = element("p", "note");
  #deviceTable = element("table", "devices");
  #deviceNote = element("p", "note");
  #assumptions = element("ul", "");
  #source = withAttributes(element("pre", ""), { tabindex: "0", role: "group", "aria-label": "Source" });
  #buttons = element("p", "buttons");
  #body;

  /**
   * @param {Host} host
   * @param {(gain: Range | undefined) => void} onGain Is told the gain at edited sizes.
   */
  constructor(host, onGain) {
    this.#host = host;
    this.#onGain = onGain;
    this.#sizes = new SizeFields(host.editor !== undefined, (name, text) => {
      const others = Object.entries(this.#edits).filter(([other]) => other !== name);
      this.#edit(Object.fromEntries(text ? [...others, [name, text]] : others));
    });
    this.#split = new Chart(host.plotter, "The parts of the GPU's time, as in the table below");
    this.#curve = new Chart(host.plotter, "Energy gain against size");
    this.#buttons.append(...this.#sizeButtons());
    /** @type {(title: HTMLElement | string, ...content: HTMLElement[]) => HTMLElement} */
    const section = (title, ...content) =>
      element("section", "", typeof title === "string" ? element("h3", "", title) : title, ...content);
    this.#body = element(
      "div",
      "sections",
      section("Sizes", this.#sizes.element, this.#sizeNote, this.#buttons),
      section("Where the GPU's time goes", this.#split.element, this.#timeTable, this.#timeNote),
      section(this.#curveTitle, this.#curve.element, this.#curveNote),
      section("Devices compared", this.#deviceTable, this.#deviceNote),
      section("Assumptions", this.#assumptions),
      section("Source", this.#source),
    );
    const summary = element("div", "", this.#title, this.#place, this.#headline, this.#basis);
    withAttributes(summary, { "aria-live": "polite", "aria-atomic": "true" });
    this.element = element("aside", "details", summary, this.#error, this.#body);
    withAttributes(this.element, { "aria-label": "Details of the selected loop" });
    this.element.hidden = true;
  }

  /**
   * @param {Entry | undefined} entry
   * @param {boolean} mayBeStale Files or settings have changed, even if its own figures have not.
   */
  show(entry, mayBeStale) {
    const [before, candidate] = [this.#candidate, entry?.candidate];
    this.#candidate = candidate;
    this.element.hidden = !entry;
    if (!entry || !candidate) return;
    say(this.#title, `${entry.rank}. ${candidate.function}`);
    say(this.#place, [placeOf(candidate), candidate.text.profile].filter(Boolean).join(" · "));
    if (candidate.id !== before?.id) {
      this.#edits = {};
      this.#sizes.clear();
      this.#sayBriefly(candidate);
      this.#error.hidden = true;
      // It keeps its room, but must not pass for this loop's.
      this.#body.classList.add("waiting");
    } else if (!mayBeStale && JSON.stringify(candidate) === JSON.stringify(before)) return;
    this.#answered = this.#ask(candidate);
  }

  /** @param {Candidate} candidate */
  #sayBriefly({ text }) {
    say(this.#headline, text.gain);
    say(this.#basis, text.evidence);
  }

  #sizeButtons() {
    const reset = button("Reset", () => {
      this.#edit({});
      this.#sizes.element.querySelector("input:read-write, select")?.closest("label")?.click();
    });
    const { editor } = this.#host;
    if (!editor) return [reset];
    const keepEdits = async () => {
      // The click may be what ended an edit, whose value comes only with its answer.
      const asked = this.#asked;
      await this.#answered;
      if (asked !== this.#asked || keep.hidden) return;
      const edited = this.#sizesShown.filter(({ name }) => Object.hasOwn(this.#edits, name));
      editor.keepSizes(Object.fromEntries(edited.map(({ name, value }) => [name, value])));
      reset.click();
    };
    const keep = button("Keep in Settings", () => void keepEdits());
    this.#keep = keep;
    keep.title = "Adds them to wattlens.sizes, which holds for every size of that name";
    return [keep, reset];
  }

  /** @param {Edits} edits */
  #edit(edits) {
    this.#edits = edits;
    if (this.#candidate) this.#answered = this.#ask(this.#candidate);
  }

  /** @param {Candidate} candidate */
  async #ask(candidate) {
    const asked = ++this.#asked;
    this.element.ariaBusy = "true";
    const answer = await this.#host.details(candidate, this.#edits);
    if (asked !== this.#asked) return;
    this.element.ariaBusy = "false";
    const isEdited = Object.keys(this.#edits).length > 0;
    const details = "details" in answer ? answer.details : null;
    this.#error.hidden = details !== null;
    this.#error.textContent = "error" in answer ? answer.error : details ? "" : candidate.text.summary;
    this.#buttons.hidden = !isEdited;
    if (this.#keep) this.#keep.hidden = !details;
    // After a mistyped size the fields must stay, with the last figures.
    this.#body.hidden = !details && !(isEdited && "error" in answer);
    if (this.#body.hidden) {
      this.#sayBriefly(candidate);
      this.#onGain(undefined);
    }
    if (!details) return;
    this.#body.classList.remove("waiting");
    const figures = this.#host.editor ? details.figures : chosenFigures(details, this.#edits);
    this.#fill(details, figures);
    this.#onGain(isEdited ? (figures.gain ?? undefined) : undefined);
  }

  /**
   * @param {Details} details
   * @param {Figures} figures
   */
  #fill({ curve, devices, assumptions, source, figures: priced }, figures) {
    say(this.#headline, figures.headline);
    say(this.#basis, figures.gain ? figures.basis : "");
    this.#sizesShown = figures.sizes;
    this.#sizes.show(figures.sizes, curve, this.#edits);
    const isOpen = figures.sizes.some((size) => size.isOpen);
    const how = this.#host.editor ? NOTES.typed : NOTES.offline;
    this.#sizeNote.textContent = isOpen ? how : "The source fixes them all.";

    this.#timeTable.replaceChildren(...timeRows(figures));
    const isTimed = figures.parts.some(({ kind }) => kind === "kernels");
    this.#timeNote.textContent = `${figures.bound} ${isTimed ? NOTES.timed : NOTES.modelled}`;
    this.#timeTable.closest("section")?.toggleAttribute("hidden", !figures.gain);
    this.#split.draw((colour) => timeSplit(figures, colour));

    this.#curveTitle.replaceChildren("Gain against ", curve ? element("code", "", curve.size) : "size");
    this.#curveNote.textContent = curve ? curveNote(curve, figures) : "There is no open size to vary.";
    this.#curve.element.hidden = !curve;
    if (curve) this.#curve.draw((colour) => gainAgainstSize(curve, figures, colour));

    // Offline, only the curve's figures were worked out at other sizes.
    const sizes = figures === priced ? "these sizes" : "the report's own sizes, not the chosen one";
    const evidence = usualEvidence(devices);
    const basis = evidence ? ` All ${evidence}, unless noted.` : "";
    this.#deviceTable.replaceChildren(...deviceRows(devices));
    this.#deviceNote.textContent = `The same loop at ${sizes}, least energy first.${basis} The tick is at 1×.`;
    const lead = figures === priced ? [] : ["These are for the report's own sizes."];
    this.#assumptions.replaceChildren(...[...lead, ...assumptions].map((line) => element("li", "", line)));
    this.#source.textContent = source;
  }
}

/**
 * A screen reader would read even the same text out again.
 * @param {HTMLElement} target
 * @param {string} text
 */
function say(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * @param {Details} details
 * @param {Edits} edits
 */
function chosenFigures({ figures, curve }, edits) {
  const own = figures.sizes.find(({ name }) => name === curve?.size);
  const value = own && Number(edits[own.name]);
  return curve?.points.find((point) => point.value === value && value !== own?.value) ?? figures;
}

/**
 * @param {Curve} curve
 * @param {Figures} figures
 */
function curveNote({ size, breakEven, isModelOnly }, { isMeasured }) {
  const pays = breakEven && (breakEven.value > 1 ? breakEven.text : `pays even at ${size}=1`);
  const turn = pays ? `${isModelOnly ? "By the model, it" : "It"} ${pays}.` : "No break-even is known.";
  const dot = isMeasured
    ? "The curve is modelled; only the dot was measured."
    : "The dot is the present size.";
  return `${turn} ${dot} The band is the range, and other sizes stay as they are.`;
}

// A loop's sizes: typed freely in the editor, and chosen from its curve in the offline file.

import { element } from "./dom.js";

/** @import { Curve, Edits, Figures } from "./data" */

/** @typedef {Figures["sizes"][number]} Size */
/** @typedef {(name: string, text: string) => void} Edit */

/** Its fields stay in place while the figures change, so that they keep the focus. */
export class SizeFields {
  element = element("div", "sizes");
  /** @type {Map<string, { field: HTMLInputElement | HTMLSelectElement, origin: HTMLElement }>} */
  #rows = new Map();
  #edit;
  #isFree;

  /**
   * @param {boolean} isFree Whether any value can be priced.
   * @param {Edit} edit
   */
  constructor(isFree, edit) {
    this.#isFree = isFree;
    this.#edit = edit;
  }

  clear() {
    this.#rows.clear();
    this.element.replaceChildren();
  }

  /**
   * @param {Size[]} sizes
   * @param {Curve | null} curve
   * @param {Edits} edits
   */
  show(sizes, curve, edits) {
    if (sizes.length !== this.#rows.size || sizes.some(({ name }) => !this.#rows.has(name))) this.clear();
    for (const size of sizes) {
      const { field, origin } = this.#rows.get(size.name) ?? this.#add(size, curve);
      const isEdited = Object.hasOwn(edits, size.name) && size.origin === "set";
      const isBeingTyped = field === document.activeElement && field.dataset.isDirty !== undefined;
      if (!isBeingTyped) field.value = String(size.value);
      origin.textContent = isEdited ? "edited" : size.origin;
      origin.className = isEdited ? "edited" : "quiet";
    }
  }

  /**
   * @param {Size} size
   * @param {Curve | null} curve
   */
  #add({ name, isOpen, value }, curve) {
    const isChoice = !this.#isFree && curve?.size === name;
    const values = new Set([value, ...(curve?.points ?? []).map((point) => point.value)]);
    const options = [...values].sort((a, b) => a - b).map((one) => new Option(String(one)));
    const field = isChoice ? element("select", "", ...options) : element("input", "");
    if (field instanceof HTMLInputElement) field.readOnly = !(this.#isFree && isOpen);
    field.addEventListener("input", () => (field.dataset.isDirty = ""));
    field.addEventListener("change", () => {
      delete field.dataset.isDirty;
      this.#edit(name, field.value.trim());
    });
    const row = { field, origin: element("span", "") };
    this.element.append(element("label", "", element("code", "", name), field), row.origin);
    this.#rows.set(name, row);
    return row;
  }
}

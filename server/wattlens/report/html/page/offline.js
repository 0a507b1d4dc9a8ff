// The start of the offline file, which holds all its answers.

import { DecisionView } from "./view.js";

/** @import { Answer, Survey } from "./data" */
/** @import { Plotter } from "./host" */

/** @type {unknown} */
const embedded = JSON.parse(document.getElementById("report")?.textContent ?? "");
const report = /** @type {{ survey: Survey, answers: Record<string, Answer> }} */ (embedded);

new DecisionView(document.querySelector("main") ?? document.body, {
  plotter: /** @type {typeof window & { Plotly: Plotter }} */ (window).Plotly,
  details: ({ id }) => Promise.resolve(report.answers[id] ?? { details: null }),
}).show(report.survey);

// The decision view in the editor. The view itself is shared with `wattlens analyze --format html`.

import "./withoutPlotlyStyles";
import plotter from "plotly.js-basic-dist-min";

import type { Answer } from "../../server/wattlens/report/html/page/data";
import "../../server/wattlens/report/html/page/view.css";
import { DecisionView } from "../../server/wattlens/report/html/page/view.js";
import type { FromPage, ToPage } from "../src/decision/messages";

declare function acquireVsCodeApi(): { postMessage: (message: FromPage) => void };

const extension = acquireVsCodeApi();
const waiting = new Map<number, (answer: Answer) => void>();
let lastTicket = 0;

const view = new DecisionView(document.querySelector("main") ?? document.body, {
  plotter,
  details: ({ id }, edits) =>
    new Promise((resolve) => {
      waiting.set(++lastTicket, resolve);
      extension.postMessage({ kind: "details", ticket: lastTicket, id, edits });
    }),
  editor: {
    open: ({ id }, takesFocus) => {
      extension.postMessage({ kind: "open", id, takesFocus });
    },
    keepSizes: (sizes) => {
      extension.postMessage({ kind: "keep", sizes });
    },
  },
});

window.addEventListener("message", ({ data: message }: MessageEvent<ToPage>) => {
  if (message.kind === "survey") view.show(message.survey);
  if (message.kind === "select") view.select(message.id);
  if (message.kind === "answer") {
    waiting.get(message.ticket)?.(message.answer);
    waiting.delete(message.ticket);
  }
});
extension.postMessage({ kind: "ready" });

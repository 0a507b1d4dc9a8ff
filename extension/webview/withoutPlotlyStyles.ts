// Plotly adds a style sheet as it loads, which the content policy would refuse, unless it finds this mark.

const mark = document.head.appendChild(document.createElement("template"));
mark.id = "plotly.js-style-global";
mark.className = "no-inline-styles";

export {};

// Builds the page from its data, with a section for each kind that is there.

import { causalCurves } from "./causal.js";
import { counterCharts } from "./counters.js";
import { coverageTables } from "./coverage.js";
import { criticalPath } from "./critical.js";
import { choice, make } from "./elements.js";
import { flameGraph } from "./flame.js";
import { functionTable, heatMap } from "./functions.js";
import { messageMatrix } from "./messages.js";

/** @import { Data, View } from "./data.js" */

/** @param {Data} data @param {View} view */
function sectionsOf({ labels = [], files = [], columns = [] }, view) {
  return [
    flameGraph(view, labels, files),
    functionTable(view, labels, files, view.heat.length > 0),
    view.heat.length > 0 && heatMap(view, labels, columns),
  ];
}

/** @param {Data} data */
function header({ title, command, facts, notes }) {
  const tiles = facts.map(([what, value]) => make("div", "", make("dt", "", what), make("dd", "", value)));
  const list = make("ul", "", ...notes.map((note) => make("li", "", note)));
  const aside = make("details", "notes", make("summary", "", `Notes on this run (${notes.length})`), list);
  aside.open = notes.length <= 4;
  return make("header", "", make("h1", "", title), make("code", "", command), make("dl", "", ...tiles), notes.length > 0 && aside);
}

/** @param {Data} data */
function show(data) {
  const { views = [], messages, counters, critical, coverage, causal } = data;
  const [ofView, links] = [make("div", ""), make("div", "links")];
  const page = make("main", "", header(data), ofView,
    messages && messageMatrix(messages),
    critical && criticalPath(critical),
    counters && counterCharts(counters),
    coverage && coverageTables(coverage),
    causal && causalCurves(causal),
  );
  const link = (/** @type {HTMLElement} */ target) =>
    Object.assign(make("a", "", target.querySelector("h2")?.textContent), { href: `#${target.id}` });
  const sources = choice(views.map(({ source }) => source[0].toUpperCase() + source.slice(1)), (index) => {
    if (views[index]) ofView.replaceChildren(make("div", "", ...sectionsOf(data, views[index])));
    links.replaceChildren(...[...page.querySelectorAll("section")].map(link));
  });
  document.title = `${data.title} · rocprof-sys`;
  document.body.prepend(make("nav", "", make("b", "", "rocprof-sys"), links, sources), page);
}

show(JSON.parse(document.getElementById("data")?.textContent ?? ""));

// A chart for each counter, with a line for each rank or thread.

import { explain, legend, make, section } from "./elements.js";
import { brief } from "./format.js";
import { plot } from "./plot.js";

/** @import { Counter } from "./data.js" */

/** The style sheet has so many colours for lines. */
const LINE_COLORS = 8;
const OF_A_THREAD = / \[(\d+)\]/;

/** @param {string} title @param {Counter[]} lines @param {number} end */
function counterChart(title, lines, end) {
  const values = lines.flatMap(({ points }) => points.map(([, value]) => value));
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), 0));
  const { svg, x, y, xAt, add } = plot(end, " s", [low, high], "");
  const names = lines.map(({ name, rank }) => {
    const thread = name.match(OF_A_THREAD)?.[1];
    return [rank !== null && `rank ${rank}`, thread && `thread ${thread}`].filter(Boolean).join(", ");
  });
  const colors = lines.map((_, index) => `var(--series-${index % LINE_COLORS})`);
  lines.forEach(({ name, points }, index) => {
    const steps = points.map(([time, value], at) => `${at ? "H" : "M"}${x(time)}${at ? "V" : " "}${y(value)}`);
    // A counter has points only where it changes. That of a thread may have ended with the thread.
    const rest = OF_A_THREAD.test(name) ? "h0" : `H${x(end)}`;
    add("path", { class: "curve", stroke: colors[index], d: steps.join("") + rest });
  });
  explain(svg, (pixels) => {
    const time = Math.min(Math.max(xAt(pixels), 0), end);
    const readings = lines.slice(0, 2 * LINE_COLORS).map(({ points, unit }, index) => {
      const point = points.findLast(([at]) => at <= time);
      return point ? `${names[index] && `${names[index]}: `}${brief(point[1])} ${unit}` : "";
    });
    return [`at ${brief(time)} s`, ...readings];
  });
  const key = lines.length > 1 && lines.length <= LINE_COLORS && legend(names.map((name, index) => [colors[index], name]));
  return make("figure", "", make("figcaption", "", make("b", "", title), lines[0].unit), svg, key);
}

/** @param {Counter[]} counters */
export function counterCharts(counters) {
  /** @type {Map<string, Counter[]>} */
  const byTitle = new Map();
  for (const counter of counters) {
    const title = counter.name.replace(OF_A_THREAD, "").replace(/ \(S\)$/, "");
    byTitle.set(title, [...(byTitle.get(title) ?? []), counter]);
  }
  const end = Math.max(1e-9, ...counters.map(({ points }) => points[points.length - 1][0]));
  const isIdle = (/** @type {[string, Counter[]]} */ [, lines]) => lines.every(({ points }) => points.every(([, value]) => value === 0));
  const charts = [...byTitle].filter((it) => !isIdle(it)).map(([title, lines]) => counterChart(title, lines, end));
  const idle = [...byTitle].filter(isIdle).map(([title]) => title);
  const note = idle.length > 0 && make("p", "hint", `Always 0: ${idle.join(", ")}.`);
  return section("counters", "Counters", "Over the time since the start of each process.", make("div", "charts", ...charts), note);
}

// What the program would gain if a function or a line were faster.

import { explain, make, section } from "./elements.js";
import { counted, grouped } from "./format.js";
import { plot } from "./plot.js";
import { table } from "./table.js";

/** @import { Chart, Curve } from "./data.js" */

const MOST_CURVES = 12;

/** @param {number} value @param {number | null} margin @param {number} scale */
function withMargin(value, margin, scale) {
  const rounded = Math.round(value * scale * 10) / 10 + 0;
  return `${rounded.toFixed(1)}% ± ${margin === null ? "?" : (margin * scale).toFixed(1)}`;
}

/** @param {Curve} curve @param {[number, number]} range */
function curveChart({ target, experiments, verdict, slope, steps }, range) {
  const { svg, x, y, xAt, add } = plot(100, "%", range, "%");
  if (slope && steps.length > 0) {
    const last = 100 * steps[steps.length - 1][0];
    add("path", { class: "fit", d: `M${x(0)} ${y(0)}L${x(last)} ${y(last * slope[0])}` });
  }
  for (const [speedup, gain, margin] of steps) {
    const at = x(100 * speedup);
    if (margin !== null) {
      const [low, high] = [gain - margin, gain + margin].map((it) => y(100 * it));
      add("path", { class: "error", d: `M${at - 3} ${low}h6m-3 0V${high}m-3 0h6` });
    }
    add("circle", { class: margin === null ? "once" : "", cx: at, cy: y(100 * gain), r: 3.2 });
  }
  explain(svg, (pixels) => {
    const distance = (/** @type {Curve["steps"][0]} */ step) => Math.abs(100 * step[0] - xAt(pixels));
    const [speedup, gain, margin] = steps.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    return [target, `${(100 * speedup).toFixed(0)}% faster gains ${withMargin(gain, margin, 100)}`];
  });
  const caption = make("figcaption", "", make("b", "", target), `${verdict}, ${counted(experiments, "experiment")}`);
  return make("figure", "", Object.assign(caption, { title: target }), svg);
}

/** @param {Chart} chart */
function ofOnePoint({ title, curves }) {
  const drawn = curves.filter(({ steps }) => steps.length > 0).slice(0, MOST_CURVES);
  // All share one scale. A wild margin leaves the chart, so that it does not flatten the others.
  const ends = drawn.flatMap(({ steps }) =>
    steps.flatMap(([, gain, margin]) => [-1, 1].map((side) => 100 * (gain + side * Math.min(margin ?? 0, 0.25)))),
  );
  /** @type {[number, number]} */
  const range = [Math.min(0, ...ends), Math.max(5, ...ends)];
  const ranking = table(curves, [
    { title: "Function or line", kind: "name", key: (it) => it.target },
    { title: "Gain per 10% speed-up", key: ({ slope }) => (slope ? slope[0] - (slope[1] ?? 1e6) : -Infinity), text: ({ slope }) => (slope ? withMargin(...slope, 10) : "") },
    { title: "Verdict", kind: "words", key: (it) => it.verdict },
    { title: "Experiments", key: (it) => it.experiments, text: (it) => grouped(it.experiments) },
  ], 1);
  return make("div", "", make("h3", "", title), make("div", "charts", ...drawn.map((it) => curveChart(it, range))), ranking);
}

/** @param {Chart[]} charts */
export function causalCurves(charts) {
  const hint = "The program's gain (up) from a speed-up (across). Bars are 95% confidence intervals; a hollow point was measured once.";
  return section("causal", "Causal curves", hint, ...charts.map(ofOnePoint));
}

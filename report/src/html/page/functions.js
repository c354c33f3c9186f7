// The table of functions, and their heat map by rank.

import { drawing, fitted, heatColor, paintScale, themed } from "./canvas.js";
import { choice, explain, make, section } from "./elements.js";
import { duration, grouped, percent, place, ranksNamed } from "./format.js";
import { table } from "./table.js";

/** @import { FunctionRow, Label, View } from "./data.js" */
/** @import { Column } from "./table.js" */

const HEAT_ROW = 19;

/** @param {View} view @param {Label[]} labels @param {string[]} files @param {boolean} hasRanks */
export function functionTable({ source, functions }, labels, files, hasRanks) {
  const all = functions.reduce((sum, row) => sum + row[3], 0);
  const most = functions.reduce((max, row) => Math.max(max, row[3]), 1);
  /** @type {Column<FunctionRow>[]} */
  const columns = [
    { title: "Function", kind: "name", key: ([label]) => labels[label][0] + (labels[label][4] ? " [muted]" : "") },
    { title: "Self", key: (row) => row[3], text: (row) => duration(row[3]) },
    { title: "Share", key: (row) => row[3], text: (row) => percent(row[3], all), bar: (row) => row[3] / most },
    { title: "Total", key: (row) => row[2], text: (row) => duration(row[2]) },
    { title: source === "samples" ? "Samples" : "Calls", key: (row) => row[1], text: (row) => grouped(row[1]) },
  ];
  if (hasRanks) {
    columns.push({ title: "Most self", key: (row) => row[4], text: (row) => duration(row[4]) });
    columns.push({ title: "On rank", key: (row) => row[5] });
  }
  columns.push({ title: "Source", kind: "place", key: ([label]) => place(files[labels[label][2]], labels[label][3]) });
  const hint = "Self time is without callees. Times are summed over threads and ranks. Click a heading to sort.";
  return section("functions", "Functions", hint, table(functions, columns, 1));
}

/** @param {View} view @param {Label[]} labels @param {string[]} columns */
export function heatMap({ functions, heat }, labels, columns) {
  const nameOf = (/** @type {number} */ row) => labels[functions[row][0]][0];
  const peaks = heat.map((row) => Math.max(1, ...row));
  const peak = Math.max(...peaks);
  let [isByRow, left, step] = [false, 0, 1];
  const { canvas, redraw } = drawing("Self time by function and rank", () => (heat.length + 2.5) * HEAT_ROW, (pen, width) => {
    left = Math.round(Math.min(340, 0.36 * width));
    step = (width - left) / columns.length;
    const [gap, ink] = [step > 6 ? 1 : 0, themed("ink")];
    const edge = (/** @type {number} */ column) => Math.round(left + column * step);
    pen.textAlign = "right";
    heat.forEach((times, row) => {
      const [y, most] = [(row + 1) * HEAT_ROW, isByRow ? peaks[row] : peak];
      pen.fillStyle = ink;
      pen.fillText(fitted(pen, nameOf(row), left - 12), left - 10, y + HEAT_ROW / 2);
      // Where ranks share a pixel, the slowest is painted last, and so stays in sight.
      for (const column of [...times.keys()].sort((a, b) => times[a] - times[b])) {
        pen.fillStyle = heatColor(times[column] / most);
        pen.fillRect(edge(column), y, Math.max(1, edge(column + 1) - edge(column) - gap), HEAT_ROW - 1);
      }
    });
    pen.fillStyle = themed("faint");
    pen.fillText("rank", left - 10, HEAT_ROW / 2);
    pen.textAlign = step > 30 ? "center" : "left";
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(44 / step)));
    for (let column = 0; column < columns.length; column += every) {
      pen.fillText(String(parseInt(columns[column])), edge(column + (step > 30 ? 0.5 : 0)), HEAT_ROW / 2);
    }
    paintScale(pen, left, (heat.length + 2) * HEAT_ROW, isByRow ? "the most in the row" : duration(peak));
  });
  explain(canvas, (x, y) => {
    const [row, column] = [Math.floor(y / HEAT_ROW) - 1, Math.floor((x - left) / step)];
    if (!heat[row]) return null;
    return [nameOf(row), columns[column] ? `${ranksNamed(columns[column])}: self ${duration(heat[row][column])}` : ""];
  });
  const scales = choice(["One scale", "A scale for each row"], (index) => {
    isByRow = index === 1;
    redraw();
  });
  const hint = "The self time of the heaviest functions on each rank. An uneven row is an imbalance.";
  return section("ranks", "Ranks", hint, make("div", "tools", scales), canvas);
}

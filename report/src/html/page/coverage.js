// Which code ran.

import { choice, make, section } from "./elements.js";
import { grouped, percent, place } from "./format.js";
import { table } from "./table.js";

/** @import { CoverageRow } from "./data.js" */
/** @import { Column } from "./table.js" */

/** @param {CoverageRow[]} functions */
function byFile(functions) {
  /** @type {Map<string, CoverageRow>} */
  const files = new Map();
  for (const [, file, , covered, points, hits] of functions) {
    const [, , , ...sums] = files.get(file) ?? ["", "", 0, 0, 0, 0];
    files.set(file, [file || "[unknown]", "", 0, sums[0] + covered, sums[1] + points, sums[2] + hits]);
  }
  return [...files.values()];
}

/** @param {CoverageRow[]} functions */
export function coverageTables(functions) {
  /** @type {Column<CoverageRow>[]} */
  const figures = [
    { title: "Covered", key: (it) => it[3] / it[4], text: (it) => percent(it[3], it[4]), bar: (it) => it[3] / it[4] },
    { title: "Points", key: (it) => it[4], text: (it) => grouped(it[4]) },
    { title: "Missed", key: (it) => it[4] - it[3], text: (it) => grouped(it[4] - it[3]) },
    { title: "Hits", key: (it) => it[5], text: (it) => grouped(it[5]) },
  ];
  /** @type {(title: string) => Column<CoverageRow>} */
  const named = (title) => ({ title, kind: "name", key: (it) => it[0] });
  /** @type {Column<CoverageRow>} */
  const source = { title: "Source", kind: "place", key: (it) => place(it[1], it[2]) };
  const holder = make("div", "");
  const kinds = choice(["By function", "By file"], (index) =>
    holder.replaceChildren(index === 0 ? table(functions, [named("Function"), ...figures, source], 3) : table(byFile(functions), [named("File"), ...figures], 3)),
  );
  const hint = "A point is a function or a basic block, as the file was rewritten. It is covered if it ran on any rank.";
  return section("coverage", "Coverage", hint, make("div", "tools", kinds), holder);
}

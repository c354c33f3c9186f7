// The flame graph. It lays out only the paths that are wide enough to see, and paints only the rows in view.

import { colorOf, drawing, familyOf, fitted, themed } from "./canvas.js";
import { button, explain, legend, make, searchBox, section } from "./elements.js";
import { counted, duration, percent, place } from "./format.js";

/** @import { Label, Paths, View } from "./data.js" */
/** @typedef {{ path: number, x: number, width: number }} Box */

const FLAME_ROW = 21;
const FLAME_ROWS_IN_VIEW = 26;
const NARROWEST_BOX = 0.5;

/** The callees of each path as a linked list, the longest first. @param {Paths} paths */
function calleesOf({ parents, totals }) {
  const [first, next] = [new Uint32Array(parents.length), new Uint32Array(parents.length)];
  for (const path of Uint32Array.from(parents.keys()).subarray(1).sort((a, b) => totals[a] - totals[b] || b - a)) {
    next[path] = first[parents[path]];
    first[parents[path]] = path;
  }
  return { first, next };
}

/**
 * The boxes of each row, when `focus` has the whole width.
 * @param {Paths} paths @param {ReturnType<typeof calleesOf>} callees @param {number} focus @param {number} width
 */
function layOut({ parents, totals }, { first, next }, focus, width) {
  /** @type {Box[][]} */
  const rows = [];
  for (let path = focus; path > 0; path = parents[path]) rows.push([{ path: parents[path], x: 0, width }]);
  rows.reverse();
  for (let row = [{ path: focus, x: 0, width }]; row.length > 0; ) {
    rows.push(row);
    row = row.flatMap((caller) => {
      const boxes = [];
      for (let path = first[caller.path], x = caller.x; path > 0; path = next[path]) {
        const wide = Math.min((totals[path] / totals[focus]) * width, caller.x + caller.width - x);
        if (!(wide >= NARROWEST_BOX)) break;
        boxes.push({ path, x, width: wide });
        x += wide;
      }
      return boxes;
    });
  }
  return rows;
}

/** How many paths end in a match, and their time, with none counted twice. @param {Paths} paths @param {boolean[]} matches */
function tally({ parents, labels, totals }, matches) {
  const isInside = new Uint8Array(parents.length);
  let [count, time] = [0, 0];
  for (let path = 1; path < parents.length; path++) {
    isInside[path] = isInside[parents[path]];
    if (!matches[labels[path]]) continue;
    count++;
    if (!isInside[path]) time += totals[path];
    isInside[path] = 1;
  }
  return `${counted(count, "path")}, ${duration(time)}, ${percent(time, totals[0])} of all`;
}

/** @param {View} view @param {Label[]} labels @param {string[]} files */
export function flameGraph({ source, clock, paths }, labels, files) {
  const [callees, noun] = [calleesOf(paths), source === "samples" ? "sample" : "call"];
  const labelOf = (/** @type {number} */ path) => labels[paths.labels[path]];
  const nameOf = (/** @type {number} */ path) => (path === 0 ? "all" : labelOf(path)[0] + (labelOf(path)[4] ? " [muted]" : ""));
  let [focus, rows] = [0, /** @type {Box[][]} */ ([])];
  let matches = /** @type {boolean[] | null} */ (null);

  const heightFor = (/** @type {number} */ width) => {
    rows = layOut(paths, callees, focus, width);
    sheet.style.height = `${rows.length * FLAME_ROW}px`;
    return Math.min(rows.length, FLAME_ROWS_IN_VIEW) * FLAME_ROW;
  };
  const { canvas, redraw } = drawing("Flame graph", heightFor, (pen) => {
    const [plain, found, ink, inkOnFound] = ["line", "found", "ink", "on-found"].map(themed);
    const [first, ofFocus] = [Math.floor(view.scrollTop / FLAME_ROW), rows.findIndex(([box]) => box.path === focus)];
    rows.slice(first, first + FLAME_ROWS_IN_VIEW + 1).forEach((row, index) => {
      const y = (first + index) * FLAME_ROW - view.scrollTop;
      pen.globalAlpha = first + index < ofFocus ? 0.55 : 1;
      for (const { path, x, width } of row) {
        const isFound = path > 0 && matches?.[paths.labels[path]];
        pen.fillStyle = isFound ? found : matches || path === 0 ? plain : colorOf(labelOf(path)[0], labelOf(path)[1]);
        pen.fillRect(x, y, width > 2 ? width - 1 : width, FLAME_ROW - 1);
        pen.fillStyle = isFound ? inkOnFound : ink;
        if (width > 30) pen.fillText(fitted(pen, nameOf(path), width - 10), x + 5, y + FLAME_ROW / 2);
      }
    });
  });
  const sheet = make("div", "", canvas);
  const view = make("div", "flame", sheet);
  view.style.maxHeight = `${FLAME_ROWS_IN_VIEW * FLAME_ROW}px`;
  view.addEventListener("scroll", redraw);

  /** @param {number} x @param {number} y */
  const pathAt = (x, y) =>
    rows[Math.floor((y + view.scrollTop) / FLAME_ROW)]?.find((box) => x >= box.x && x < box.x + box.width)?.path;
  /** @param {number} path */
  function zoom(path) {
    [focus, reset.disabled] = [path, path === 0];
    redraw();
  }
  const reset = Object.assign(button("Reset zoom", () => zoom(0)), { disabled: true });
  canvas.addEventListener("click", (event) => zoom(pathAt(event.offsetX, event.offsetY) ?? focus));
  explain(canvas, (x, y) => {
    const path = pathAt(x, y);
    if (!path) return path === 0 ? ["all", duration(paths.totals[0])] : null;
    const [total, [, , file, line]] = [paths.totals[path], labelOf(path)];
    const share = `total ${duration(total)}, ${percent(total, paths.totals[0])} of all`;
    return [nameOf(path), share, `self ${duration(paths.owns[path])}, ${counted(paths.calls[path], noun)}`, place(files[file], line)];
  });

  const status = make("span", "status");
  const search = searchBox("Search", (text) => {
    matches = text ? labels.map(([name]) => name.toLowerCase().includes(text)) : null;
    status.textContent = matches && tally(paths, matches);
    redraw();
  });
  const categories = new Set(paths.labels.slice(1).map((label) => labels[label][1]));
  const families = [...new Set([...categories].map(familyOf))];
  const key = families.length > 1 && legend(families.map(([, name, hue]) => [`hsl(${hue} 70% 58%)`, name]));
  const hint = `Callers stand above their callees. Width is ${clock}, summed over threads and ranks. Click to zoom.`;
  return section("flame", "Flame graph", hint, make("div", "tools", search, status, reset), view, key);
}

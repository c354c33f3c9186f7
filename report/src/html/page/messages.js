// Who sent how much to whom.

import { drawing, heatColor, paintScale, themed } from "./canvas.js";
import { choice, explain, make, section } from "./elements.js";
import { counted, grouped, ranksNamed, size } from "./format.js";
import { table } from "./table.js";

/** @import { Messages } from "./data.js" */

const MATRIX_MARGIN = 40;

/** @param {Messages} messages */
export function messageMatrix({ blocks, cells }) {
  const byPair = new Map(cells.map((it) => [it[0] * blocks.length + it[1], it]));
  let [figure, step] = [3, 1];
  const { canvas, redraw } = drawing("Messages by sender and receiver", (width) => width + 30, (pen, width) => {
    step = (width - MATRIX_MARGIN) / blocks.length;
    const most = cells.reduce((max, it) => Math.max(max, it[figure]), 1);
    const edge = (/** @type {number} */ block) => Math.round(MATRIX_MARGIN + block * step);
    const side = (/** @type {number} */ block) => Math.max(1, edge(block + 1) - edge(block) - (step > 6 ? 1 : 0));
    pen.strokeStyle = themed("line");
    pen.strokeRect(MATRIX_MARGIN - 0.5, MATRIX_MARGIN - 0.5, width - MATRIX_MARGIN, width - MATRIX_MARGIN);
    for (const it of cells) {
      // The least traffic still differs from none.
      pen.fillStyle = heatColor(0.06 + (0.94 * it[figure]) / most);
      pen.fillRect(edge(it[1]), edge(it[0]), side(it[1]), side(it[0]));
    }
    pen.fillStyle = themed("faint");
    pen.fillText("from ↓   to →", 0, 8);
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(34 / step)));
    for (let block = 0; block < blocks.length; block += every) {
      const rank = String(parseInt(blocks[block]));
      pen.textAlign = "center";
      pen.fillText(rank, edge(block + 0.5), MATRIX_MARGIN - 10);
      pen.textAlign = "right";
      pen.fillText(rank, MATRIX_MARGIN - 8, edge(block + 0.5));
    }
    paintScale(pen, MATRIX_MARGIN, width + 20, figure === 3 ? size(most) : counted(most, "message"));
  });
  explain(canvas, (x, y) => {
    const [to, from] = [x, y].map((it) => Math.floor((it - MATRIX_MARGIN) / step));
    if (!blocks[from] || !blocks[to]) return null;
    const [, , count, bytes] = byPair.get(from * blocks.length + to) ?? [from, to, 0, 0];
    return [`${ranksNamed(blocks[from])} to ${ranksNamed(blocks[to])}`, `${counted(count, "message")}, ${size(bytes)}`];
  });
  const figures = choice(["Bytes", "Messages"], (index) => {
    figure = 3 - index;
    redraw();
  });
  const pairs = table(cells, [
    { title: "From", kind: "words", key: (it) => it[0], text: (it) => blocks[it[0]] },
    { title: "To", kind: "words", key: (it) => it[1], text: (it) => blocks[it[1]] },
    { title: "Messages", key: (it) => it[2], text: (it) => grouped(it[2]) },
    { title: "Bytes", key: (it) => it[3], text: (it) => size(it[3]) },
  ], 3);
  const matrix = make("div", "", make("div", "tools", figures), canvas);
  return section("messages", "Messages", "Point-to-point messages, with a row for each sender.", make("div", "pair", matrix, pairs));
}

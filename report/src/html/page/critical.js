// The critical path: where it ran, what ran on it, and who waited for it.

import { colorOf, drawing, fitted, themed } from "./canvas.js";
import { explain, make, section } from "./elements.js";
import { brief, duration, grouped, percent, place } from "./format.js";
import { ticks } from "./plot.js";
import { table } from "./table.js";

/** @import { CriticalPath } from "./data.js" */

const LANE = 24;
/** The last takes all strands that are left. */
const MOST_LANES = 16;

/** @param {CriticalPath} path */
function timeline({ length_ns, strands, stretches, functions }) {
  const categories = new Map(functions.map(({ name, category }) => [name, category]));
  const lanes = strands.slice(0, MOST_LANES).map(({ name, on_path_ns }) => `${name} (${percent(on_path_ns, length_ns)})`);
  if (strands.length > MOST_LANES) lanes[MOST_LANES - 1] = `${strands.length - MOST_LANES + 1} others`;
  let [left, scale] = [0, 1];
  const { canvas } = drawing("The critical path over time", () => (lanes.length + 1) * LANE, (pen, width) => {
    left = Math.min(width / 3, 14 + Math.max(...lanes.map((name) => pen.measureText(name).width)));
    scale = (width - left) / Math.max(length_ns, 1);
    const [ink, band] = ["ink", "page"].map(themed);
    lanes.forEach((name, lane) => {
      pen.fillStyle = band;
      pen.fillRect(left, lane * LANE, width - left, LANE - 3);
      pen.fillStyle = ink;
      pen.fillText(fitted(pen, name, left - 10), 0, lane * LANE + LANE / 2 - 1);
    });
    for (const it of stretches) {
      const [x, y, wide] = [left + it.start_ns * scale, Math.min(it.strand, MOST_LANES - 1) * LANE, it.length_ns * scale];
      pen.fillStyle = colorOf(it.function, categories.get(it.function) ?? "");
      pen.fillRect(x, y, Math.max(wide, 0.5), LANE - 3);
      pen.fillStyle = ink;
      // The stretch has the name of its longest function, which may be a small part of it.
      const part = it.function_ns < 0.95 * it.length_ns ? `${Math.round((100 * it.function_ns) / it.length_ns)}% ` : "";
      const name = wide > 40 && fitted(pen, it.function, wide - 10 - pen.measureText(part).width);
      if (name) pen.fillText(part + name, x + 5, y + LANE / 2 - 1);
    }
    pen.fillStyle = themed("faint");
    for (const tick of ticks(0, length_ns).filter((it) => left + it * scale < width - 50)) {
      pen.fillRect(left + tick * scale, lanes.length * LANE, 1, 16);
      pen.fillText(`${brief(tick / 1e9)} s`, left + tick * scale + 5, (lanes.length + 0.45) * LANE);
    }
  });
  explain(canvas, (x) => {
    const it = stretches.findLast(({ start_ns }) => start_ns <= (x - left) / scale);
    if (!it) return null;
    const span = `${duration(it.length_ns)} from ${duration(it.start_ns)} on`;
    return [strands[it.strand].name, span, `${duration(it.function_ns)} of it in ${it.function}`];
  });
  return canvas;
}

/** @param {CriticalPath} path */
export function criticalPath(path) {
  const onPath = path.functions.filter((it) => it.on_path_ns > 0);
  const functions = table(onPath, [
    { title: "Function", kind: "name", key: (it) => it.name },
    { title: "On the path", key: (it) => it.on_path_ns, text: (it) => duration(it.on_path_ns) },
    { title: "Share", key: (it) => it.on_path_ns, text: (it) => percent(it.on_path_ns, path.length_ns), bar: (it) => it.on_path_ns / onPath[0].on_path_ns },
    { title: "Self, everywhere", key: (it) => it.total_ns, text: (it) => duration(it.total_ns) },
    { title: "Source", kind: "place", key: (it) => place(it.file, it.line) },
  ], 1);
  const places = path.waits.flatMap(({ title, places: own }) => own.map((it) => ({ title, ...it })));
  const waits = places.length > 0 && table(places, [
    { title: "Wait", kind: "words", key: (it) => it.title },
    { title: "In", kind: "name", key: (it) => [it.call, it.caller].filter(Boolean).join(" from ") },
    { title: "Times", key: (it) => it.count, text: (it) => grouped(it.count) },
    { title: "Waited", key: (it) => it.waited_ns, text: (it) => duration(it.waited_ns) },
    { title: "Meanwhile on the path", kind: "name", key: (it) => it.caused_by[0]?.name ?? "" },
  ], 3);
  const hint = `The chain of work that decided how long the run took: ${duration(path.length_ns)}.`;
  const notes = path.notes.map((note) => make("p", "hint", note));
  return section("critical", "Critical path", hint, timeline(path), functions, waits, ...notes);
}

// A small chart with two axes, in SVG.

import { brief } from "./format.js";

const PLOT = { width: 360, height: 180, left: 46, right: 341, top: 10, bottom: 156 };

/** @param {string} tag @param {Record<string, string | number>} attributes @param {string} [text] */
function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/** Round numbers, from one at or below `low` to one at or above `high`. @param {number} low @param {number} high */
export function ticks(low, high) {
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const length = Math.max(2, Math.ceil(high / step) - first + 1);
  return Array.from({ length }, (_, index) => (first + index) * step);
}

/** The x axis begins at 0. @param {number} right @param {string} xUnit @param {[number, number]} range @param {string} yUnit */
export function plot(right, xUnit, [low, high], yUnit) {
  const svg = shape("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img" });
  const levels = ticks(low, high);
  const [bottom, top] = [levels[0], levels[levels.length - 1]];
  const x = (/** @type {number} */ value) => PLOT.left + (value / right) * (PLOT.right - PLOT.left);
  const y = (/** @type {number} */ value) => PLOT.bottom - ((value - bottom) / (top - bottom)) * (PLOT.bottom - PLOT.top);
  /** @param {string} tag @param {Record<string, string | number>} attributes @param {string} [text] */
  const add = (tag, attributes, text) => svg.appendChild(shape(tag, attributes, text));
  for (const level of levels) {
    add("path", { class: level === 0 ? "axis" : "grid", d: `M${PLOT.left} ${y(level)}H${PLOT.right}` });
    add("text", { x: PLOT.left - 6, y: y(level) + 3.5, "text-anchor": "end" }, brief(level) + yUnit);
  }
  for (const tick of ticks(0, right).filter((it) => it <= right)) {
    add("text", { x: x(tick), y: PLOT.bottom + 16, "text-anchor": "middle" }, brief(tick) + xUnit);
  }
  /** The value of x at so many pixels from the left. @param {number} pixels */
  const xAt = (pixels) => (((pixels / svg.clientWidth) * PLOT.width - PLOT.left) / (PLOT.right - PLOT.left)) * right;
  return { svg, x, y, xAt, add };
}

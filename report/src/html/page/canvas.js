// Canvases that follow the window's width and the theme, and the colours that they use.

import { make } from "./elements.js";

const darkness = matchMedia("(prefers-color-scheme: dark)");

/** The value of a variable of the style sheet. @param {string} name */
export const themed = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/**
 * @param {string} description
 * @param {(width: number) => number} heightFor
 * @param {(pen: CanvasRenderingContext2D, width: number, height: number) => void} paint
 */
export function drawing(description, heightFor, paint) {
  const canvas = Object.assign(make("canvas", ""), { role: "img", ariaLabel: description });
  let width = 0;
  const redraw = () => {
    width = canvas.clientWidth;
    const pen = canvas.getContext("2d");
    if (!pen || width === 0) return;
    const height = heightFor(width);
    canvas.style.height = `${height}px`;
    [canvas.width, canvas.height] = [width, height].map((it) => Math.round(it * devicePixelRatio));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `12px ${themed("font")}`;
    pen.textBaseline = "middle";
    paint(pen, width, height);
  };
  // A change of height inside the observer would call it again.
  new ResizeObserver(() => canvas.clientWidth !== width && requestAnimationFrame(redraw)).observe(canvas);
  darkness.addEventListener("change", redraw);
  return { canvas, redraw };
}

/** As much of a name as fits. Its outer scopes go first. @param {CanvasRenderingContext2D} pen @param {string} name @param {number} room */
export function fitted(pen, name, room) {
  const most = Math.ceil(room / 3);
  let text = name;
  while (text.length > most || pen.measureText(text).width > room) {
    const scope = text.match(/^\w+::(?=\w+::)/);
    if (!scope) return cutShort(pen, text.slice(0, most), room);
    text = text.slice(scope[0].length);
  }
  return text;
}

/** @param {CanvasRenderingContext2D} pen @param {string} text @param {number} room */
function cutShort(pen, text, room) {
  let shown = text;
  for (let width; shown && (width = pen.measureText(`${shown}…`).width) > room; ) {
    shown = shown.slice(0, Math.min(shown.length - 1, Math.floor((shown.length * room) / width)));
  }
  return shown.length > 1 ? `${shown}…` : "";
}

/** @type {[categories: RegExp, name: string, hue: number][]} */
const FAMILIES = [
  [/^mpi|rccl/, "Communication", 208],
  [/^(pthread|ompt|system)/, "Threads and system", 268],
  [/rocm|opencl|device|kernel|kokkos/, "Devices", 152],
  [/^/, "Program", 26],
];

/** @param {string} category */
export const familyOf = (category) => FAMILIES.find(([categories]) => categories.test(category)) ?? FAMILIES[3];

/** A shade of its family's colour, which is the same for a name everywhere. @param {string} name @param {string} category */
export function colorOf(name, category) {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x1000193) >>> 0;
  const [hue, shade] = [familyOf(category)[2] + ((hash >>> 8) % 29) - 14, (hash >>> 20) % 8];
  return darkness.matches ? `hsl(${hue} 58% ${34 + shade}%)` : `hsl(${hue} 86% ${72 + shade}%)`;
}

/** The colours from little to much, with a stop for each quarter. */
const HEAT = {
  light: [[236, 243, 252], [170, 205, 240], [92, 152, 220], [44, 94, 184], [24, 40, 112]],
  dark: [[28, 38, 58], [36, 72, 132], [48, 122, 196], [108, 184, 232], [214, 242, 255]],
};

/** @param {number} share From 0 to 1. */
export function heatColor(share) {
  const [stops, at] = [darkness.matches ? HEAT.dark : HEAT.light, 4 * Math.min(Math.max(share, 0), 1)];
  const low = Math.min(Math.floor(at), 3);
  return `rgb(${stops[low].map((part, index) => Math.round(part + (stops[low + 1][index] - part) * (at - low)))})`;
}

/** What the colours of a heat map mean. @param {CanvasRenderingContext2D} pen @param {number} x @param {number} y @param {string} most */
export function paintScale(pen, x, y, most) {
  for (let step = 0; step < 60; step++) {
    pen.fillStyle = heatColor(step / 59);
    pen.fillRect(x + 14 + 2 * step, y - 5, 2, 10);
  }
  pen.fillStyle = themed("faint");
  pen.textAlign = "left";
  pen.fillText("0", x, y);
  pen.fillText(most, x + 142, y);
}

// Numbers and places as the page shows them.

/** @param {number} amount @param {string[]} units */
function scaled(amount, units) {
  let [value, step] = [amount, 0];
  for (; Math.abs(value) >= 999.5 && step < units.length - 1; step++) value /= 1000;
  const decimals = step === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[step]}`;
}

/** @param {number} ns */
export const duration = (ns) => scaled(ns, ["ns", "µs", "ms", "s"]);

/** @param {number} bytes */
export const size = (bytes) => scaled(bytes, ["B", "KB", "MB", "GB", "TB"]);

/** @param {number} number */
export const grouped = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;

/** @param {string | null} file @param {number | null} line */
export const place = (file, line) => (file && line ? `${file}:${line}` : (file ?? ""));

/** Such as "rank 3" or "ranks 0-3". @param {string} range */
export const ranksNamed = (range) => `${/\D/.test(range) ? "ranks" : "rank"} ${range}`;

/** Four digits at most, for an axis. @param {number} value */
export function brief(value) {
  const step = Math.abs(value) < 1e4 ? 0 : Math.min(4, Math.floor(Math.log10(Math.abs(value)) / 3));
  return Number((value / 1000 ** step).toPrecision(4)) + ["", "k", "M", "G", "T"][step];
}

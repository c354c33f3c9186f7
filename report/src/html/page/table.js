// A table that can be sorted and filtered. Only one page of it is in the document.

import { button, make, searchBox } from "./elements.js";
import { grouped } from "./format.js";

const ROWS_ON_A_PAGE = 15;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} key What it is sorted by.
 * @property {(row: Row) => string} [text] By default, the key.
 * @property {(row: Row) => number} [bar] From 0 to 1.
 * @property {"name" | "place" | "words"} [kind] Without one, it holds numbers, which the filter passes over.
 */

/** @template Row @param {Column<Row>} column @param {Row} row */
function cell({ key, text, bar, kind }, row) {
  const shown = text ? text(row) : String(key(row));
  const element = make("td", kind ?? "number", kind === "place" ? shown.replace(/.*\//, "") : shown);
  if (kind) element.title = shown;
  if (bar) {
    element.classList.add("bar");
    element.style.setProperty("--share", String(bar(row)));
  }
  return element;
}

/**
 * @template Row
 * @param {Row[]} rows @param {Column<Row>[]} allColumns @param {number} sortedBy The index of a column.
 */
export function table(rows, allColumns, sortedBy) {
  const columns = allColumns.filter(({ kind, key }) => kind !== "place" || rows.some(key));
  let [sorted, shown, filter, first, isRising] = [rows, rows, "", 0, false];
  const [body, status] = [make("tbody", ""), make("span", "status")];
  const previous = button("Previous", () => turnTo(first - ROWS_ON_A_PAGE));
  const next = button("Next", () => turnTo(first + ROWS_ON_A_PAGE));

  /** @param {number} start */
  function turnTo(start) {
    first = start;
    const page = shown.slice(first, first + ROWS_ON_A_PAGE);
    body.replaceChildren(...page.map((row) => make("tr", "", ...columns.map((it) => cell(it, row)))));
    const range = `${grouped(first + 1)} to ${grouped(first + page.length)} of ${grouped(shown.length)}`;
    status.textContent = page.length > 0 ? range : "Nothing matches";
    [previous.disabled, next.disabled] = [first === 0, first + page.length === shown.length];
  }

  function applyFilter() {
    const searched = columns.filter((column) => column.kind);
    const matches = (/** @type {Row} */ row) => searched.some(({ key, text }) => String((text ?? key)(row)).toLowerCase().includes(filter));
    shown = filter ? sorted.filter(matches) : sorted;
    turnTo(0);
  }

  /** @param {number} index @param {boolean} rises */
  function sort(index, rises) {
    [sortedBy, isRising] = [index, rises];
    const keyed = rows.map((row) => ({ row, key: columns[index].key(row) }));
    keyed.sort((a, b) => (Number(a.key > b.key) - Number(a.key < b.key)) * (rises ? 1 : -1));
    sorted = keyed.map(({ row }) => row);
    heads.forEach((head, at) => head.setAttribute("aria-sort", at !== index ? "none" : rises ? "ascending" : "descending"));
    applyFilter();
  }

  const heads = columns.map(({ title, kind }, index) =>
    make("th", kind ?? "number", button(title, () => sort(index, index === sortedBy ? !isRising : Boolean(kind)))),
  );
  const search = searchBox("Filter", (text) => {
    filter = text;
    applyFilter();
  });
  sort(sortedBy, false);
  const grid = make("table", "", make("thead", "", make("tr", "", ...heads)), body);
  const tools = rows.length > ROWS_ON_A_PAGE && make("div", "tools", search, status, previous, next);
  return make("div", "", tools, make("div", "wide", grid));
}

// The building blocks of the page. Strings become text nodes, so no name is ever read as HTML.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {Child[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} text @param {() => void} action */
export function button(text, action) {
  const element = make("button", "", text);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} hint @param {(lowerCase: string) => void} action */
export function searchBox(hint, action) {
  const input = make("input", "");
  Object.assign(input, { type: "search", placeholder: hint, ariaLabel: hint, spellcheck: false });
  input.addEventListener("input", () => action(input.value.trim().toLowerCase()));
  return input;
}

/** Buttons of which one is pressed, at first the first. @param {string[]} names @param {(index: number) => void} action */
export function choice(names, action) {
  const press = (/** @type {number} */ chosen) => {
    buttons.forEach((it, index) => it.setAttribute("aria-pressed", String(index === chosen)));
    action(chosen);
  };
  const buttons = names.map((name, index) => button(name, () => press(index)));
  press(0);
  return names.length > 1 && make("div", "choice", ...buttons);
}

/** @param {string} id @param {string} title @param {string} hint @param {Child[]} children */
export function section(id, title, hint, ...children) {
  const head = make("div", "head", make("h2", "", title), make("p", "hint", hint));
  return Object.assign(make("section", "", head, ...children), { id });
}

/** @param {[color: string, text: string][]} entries */
export function legend(entries) {
  const entry = (/** @type {[string, string]} */ [color, text]) => {
    const swatch = make("i", "");
    swatch.style.background = color;
    return make("span", "", swatch, text);
  };
  return make("div", "legend", ...entries.map(entry));
}

const tooltip = Object.assign(make("div", ""), { id: "tooltip", hidden: true });
document.body.append(tooltip);

/**
 * Shows what `describe` says of the point under the mouse. The first line is the heading.
 * @param {Element} element @param {(x: number, y: number) => string[] | null | undefined} describe
 */
export function explain(element, describe) {
  element.addEventListener("mouseleave", () => (tooltip.hidden = true));
  element.addEventListener("mousemove", (event) => {
    const { clientX, clientY } = /** @type {MouseEvent} */ (event);
    const { left, top } = element.getBoundingClientRect();
    const lines = describe(clientX - left, clientY - top);
    tooltip.hidden = !lines;
    if (!lines) return;
    tooltip.replaceChildren(...lines.filter(Boolean).map((line) => make("div", "", line)));
    const isLow = clientY + tooltip.offsetHeight + 24 > innerHeight;
    tooltip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 24))}px`;
    tooltip.style.top = `${isLow ? clientY - tooltip.offsetHeight - 10 : clientY + 18}px`;
  });
}

// Opens a page in Chromium, takes the steps on stdin, and prints what each has seen, as JSON.
// It fails on any message of the page, and on any request but that for the page.
//
//     node browser.cjs PAGE <<< '["read h1", "hover 0.5,30 #flame canvas", "type solve #flame input"]'
//
// A point is a share of the element's width, and pixels from its top.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");
const { chromium } = require("../../target/test-tools/browser/node_modules/playwright-core");

/** @typedef {import("../../target/test-tools/browser/node_modules/playwright-core").Page} Page */

const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

/** The text of each element, with bars between the cells of a row. @param {Page} page @param {string} selector */
const read = (page, selector) =>
  page.locator(selector).evaluateAll((all) =>
    all.map((it) => (it instanceof HTMLTableRowElement ? [...it.cells] : [it]).map((part) => part.textContent).join(" | ")),
  );

/** @param {Page} page @param {string} step */
async function take(page, step) {
  const [verb, argument, ...rest] = step.split(" ");
  const [whole, target] = [[argument, ...rest].join(" "), rest.join(" ")];
  const point = async () => {
    const [share, y] = argument.split(",").map(Number);
    return { x: share * (await page.locator(target).evaluate((it) => it.clientWidth)), y };
  };
  switch (verb) {
    case "read":
      return read(page, whole);
    case "count":
      return [String(await page.locator(whole).count())];
    case "press":
      return page.locator(whole).click();
    case "type":
      return page.locator(target).fill(argument);
    case "click":
      return page.locator(target).click({ position: await point() });
    case "hover":
      await page.locator(target).hover({ position: await point() });
      return read(page, "#tooltip:not([hidden]) div");
    case "color":
      return page.locator(target).evaluate((/** @type {HTMLCanvasElement} */ canvas, { x, y }) => {
        // Chromium warns of a canvas that is read twice.
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy?.drawImage(canvas, -Math.floor(x), -y);
        return [String(copy?.getImageData(0, 0, 1, 1).data.slice(0, 3))];
      }, await point());
    case "scroll":
      return page.locator(target).evaluate((it, top) => void it.scrollTo({ top }), Number(argument));
    case "dark":
      return page.emulateMedia({ colorScheme: "dark" });
    default:
      throw new Error(`unknown step: ${step}`);
  }
}

async function main() {
  const executablePath = process.env.PATH?.split(":").map((folder) => `${folder}/chromium`).find(existsSync);
  if (!executablePath) throw new Error("chromium is missing: run scripts/install-tools");
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  /** @type {string[]} */
  const faults = [];
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
    const address = pathToFileURL(process.argv[2]).href;
    page.setDefaultTimeout(120_000);
    page.on("console", (message) => faults.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => faults.push(`error: ${error.stack}`));
    page.on("request", (request) => request.url() !== address && faults.push(`request: ${request.url()}`));
    const painted = () => page.evaluate(async () => {
      for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    });
    await page.goto(address);
    await painted();
    const seen = [];
    for (const step of JSON.parse(readFileSync(0, "utf8"))) {
      if (faults.length > 0) break;
      const lines = await take(page, step);
      seen.push(lines ?? []);
      if (!lines) await painted();
    }
    console.log(JSON.stringify(seen));
  } finally {
    await browser.close();
  }
  if (faults.length > 0) throw new Error(faults.join("\n"));
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});

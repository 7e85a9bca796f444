// For the benchmark "explorer": node viewer/tests/timing.js CHROMIUM PAGE.html
// Prints, in JSON, how long each view takes to open and to answer its slowest selection.
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const SELECTIONS = [
  { ranks: "0-63" },
  { from: "100", to: "300" },
  { ranks: "1365", from: "50", to: "550" },
  { threads: "0", ranks: "100-4000" },
];

/** In the page: the milliseconds from its opening until the next frame is painted. */
async function untilDrawn() {
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now();
}

/** In the page: the milliseconds from a change of the URL until the next frame is painted. */
async function untilAnswered(place) {
  await new Promise((done) => setTimeout(done, 100));
  const startMs = performance.now();
  location.hash = new URLSearchParams(place).toString();
  await new Promise((done) => addEventListener("hashchange", done, { once: true }));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - startMs;
}

/** In the page: the keys of the views that the run has. */
function listViews() {
  const tabs = [...document.querySelectorAll("[aria-label=Views] [role=tab]")].slice(1);
  return tabs.map((tab) => (tab.click(), new URLSearchParams(location.hash.slice(1)).get("view")));
}

async function open(browser, url) {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  await page.goto(url, { waitUntil: "commit" });
  await page.waitForFunction(() => document.querySelector("[aria-label=Views], .frame-failure"));
  return page;
}

/** A view that is missing or has failed would seem quick. */
async function checkShown(page, view) {
  if (
    !(await page.locator(".frame-view").count()) ||
    (await page.locator(".frame-failure").count())
  )
    throw new Error(`The page does not show the view "${view}".`);
}

async function viewsOf(browser, url) {
  const page = await open(browser, url);
  const views = await page.evaluate(listViews);
  await page.close();
  return views;
}

async function measure(browser, url, view) {
  const page = await open(browser, `${url}#view=${view}`);
  const openMs = await page.evaluate(untilDrawn);
  const answersMs = [];
  for (const selection of SELECTIONS) {
    answersMs.push(await page.evaluate(untilAnswered, { view, ...selection }));
    await checkShown(page, view);
  }
  await page.close();
  return { open_ms: openMs, answers_ms: answersMs };
}

const [executablePath, file, ...wanted] = process.argv.slice(2);
const url = pathToFileURL(file).href;
const args = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"];
const browser = await chromium.launch({ executablePath, args });
try {
  const times = {};
  for (const view of wanted.length ? wanted : await viewsOf(browser, url))
    times[view] = await measure(browser, url, view);
  console.log(JSON.stringify(times));
} finally {
  await browser.close();
}

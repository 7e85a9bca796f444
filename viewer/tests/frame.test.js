// The header, the selection and the report's links to the views.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { altered, folder, MARKUP, pageOf, pageTest, ROOT, runOf } from "./harness.js";

const chosenTab = (page) => page.getByRole("tab", { selected: true }).first().textContent();
const paper = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
const WHITE = "rgb(255, 255, 255)";

async function enter(reader, label, text) {
  const field = reader.page
    .getByRole("group", { name: "Selection" })
    .getByRole("textbox", { name: label });
  await field.fill(text);
  await field.press("Enter");
  await reader.settle();
}

test("the script cannot end its element, and holds its libraries' licences", async () => {
  const page = readFileSync((await runOf("mpi")).html, "utf8");
  assert.deepEqual(page.match(/<\/?script/gi), ["<script", "</script", "<script", "</script"]);
  assert.match(page, /\nPreact\n.*Copyright.*\nuPlot\n.*Copyright/s);
});

pageTest(
  "the report is whole without the script",
  { run: "renamed", javaScriptEnabled: false },
  async ({ page, url }) => {
    await page.goto(url);
    assert.ok(await page.getByRole("cell", { name: MARKUP.hottest }).first().isVisible());
    assert.equal(await page.locator("main a, [role=tab]").count(), 0);
    assert.ok(await page.getByRole("link", { name: "Functions" }).isVisible());
  },
);

pageTest("keys, back, forward and a reload", { run: "mpi", place: {} }, async (reader) => {
  const { page } = reader;
  assert.equal(await page.locator("header span").first().textContent(), "<u>explored");
  await page.keyboard.press("2");
  assert.equal(await chosenTab(page), "Time");
  assert.ok(await page.locator("body > main").isHidden());
  await enter(reader, "Ranks", "1");
  const figures = await reader.figures(".frame-view");
  await page.reload();
  assert.deepEqual(await reader.figures(".frame-view"), figures);
  await page.getByRole("tab", { name: "Time", exact: true }).press("ArrowLeft");
  assert.match(await page.locator("header").getByRole("note").textContent(), /whole run/);
  await page.goBack();
  await reader.settle();
  assert.equal(await chosenTab(page), "Time");
  await page.goForward();
  await page.getByRole("link", { name: "Functions", exact: true }).click();
  await reader.settle();
  assert.equal((await reader.place()).ranks, "1");
  const header = await page.locator("header").boundingBox();
  const chapter = await page.getByRole("heading", { name: "Functions", exact: true }).boundingBox();
  assert.ok(header.y === 0 && chapter.y >= header.height && chapter.y < header.height + 30);
  await page.keyboard.press("?");
  assert.ok(await page.getByRole("dialog", { name: "Keys" }).isVisible());
});

pageTest(
  "the selection bar takes what makes sense",
  { run: "mpi", place: { view: "time" } },
  async (reader) => {
    const { page } = reader;
    for (const [label, text, problem] of [
      ["Ranks", "1-0", /no set of ranks/],
      ["Ranks", "7", /only 0-1/],
      ["From", "soon", /Give seconds/],
    ]) {
      await enter(reader, label, text);
      assert.match(await page.getByRole("alert").first().textContent(), problem);
      assert.deepEqual(await reader.place(), { view: "time" });
    }
    await enter(reader, "From", "0.25");
    await enter(reader, "To", "0.5 s");
    assert.deepEqual(await reader.place(), { view: "time", from: "0.25", to: "0.5" });
    await page.getByRole("group", { name: "Span of time" }).press("Shift+ArrowRight");
    const { from, to } = await reader.place();
    assert.ok(from === "0.25" && to > 0.5);
    await page.getByRole("button", { name: "Reset" }).first().click();
    assert.deepEqual(await reader.place(), { view: "time" });
    assert.equal(await page.getByRole("alert").count(), 0);

    const whole = await reader.figures(".frame-view");
    await reader.go({
      view: "time",
      from: "-Infinity",
      to: "1",
      ranks: "<img>",
      path: "-1",
      metric: "%",
    });
    assert.deepEqual(await reader.figures(".frame-view"), whole);
    await reader.go({ view: "time", ranks: "9" });
    assert.match(await page.getByRole("tabpanel").textContent(), /No rank is selected/);
    await reader.go({ view: "constructor", chapter: '"]' });
    assert.equal(await chosenTab(page), "Report");
  },
);

pageTest(
  "colours follow the system, the switch and paper",
  { run: "heap", place: {}, colorScheme: "dark" },
  async ({ page }) => {
    const dark = await paper(page);
    assert.notEqual(dark, WHITE);
    await page.getByRole("button", { name: "Switch to light colours" }).click();
    assert.equal(await paper(page), WHITE);
    await page.emulateMedia({ colorScheme: "light" });
    await page.getByRole("button", { name: "Switch to dark colours" }).click();
    assert.equal(await paper(page), dark);
    await page.emulateMedia({ media: "print" });
    assert.equal(await paper(page), WHITE);
    assert.ok(await page.locator("h1").isVisible());
    assert.ok(await page.getByRole("tab", { name: "Flame graph", includeHidden: true }).isHidden());
  },
);

pageTest("a view that fails says so", { run: "heap", place: {} }, async (reader) => {
  const { page } = reader;
  await page.evaluate(() => (Float64Array.prototype.slice = () => JSON.parse("planted")));
  await page.keyboard.press("2");
  assert.match(await page.getByRole("tabpanel").getByRole("alert").textContent(), /planted/);
  await page.evaluate(() => delete Float64Array.prototype.slice);
  await reader.go({ view: "time", ranks: "0" });
  assert.equal(await page.getByRole("alert").count(), 0);
  reader.problems = reader.problems.filter((problem) => !problem.includes("planted"));

  const damaged = join(folder, "damaged.html");
  writeFileSync(damaged, readFileSync(reader.html, "utf8").replace("text/plain>", "$&!"));
  await page.goto(`file://${damaged}`);
  assert.match(await page.getByRole("alert").textContent(), /could not be opened/);
  assert.ok(await page.locator("h1").isVisible());
});

/** Each is the run "mpi" with something missing. */
const ODD_RUNS = {
  "no samples": "DELETE FROM cost; DELETE FROM path_bin",
  "one path": "DELETE FROM cost WHERE path != (SELECT max(path) FROM cost); DELETE FROM path_bin",
  "no bins": "DELETE FROM path_bin; DELETE FROM rank_bin; DELETE FROM bin",
  "a killed rank": `UPDATE process SET ending = 'signal', ending_code = 9 WHERE rank = 1;
    DELETE FROM path_bin WHERE rank = 1 AND bin > 3; DELETE FROM rank_bin WHERE rank = 1 AND bin > 3`,
};
for (const [name, sql] of Object.entries(ODD_RUNS))
  pageTest(`every view takes ${name}`, { run: () => altered("odd", sql) }, async (reader) => {
    await reader.go({ ranks: "1", from: "0.3", to: "0.5" });
    assert.deepEqual(await reader.page.evaluate(faultsOfViews), []);
  });

/** In the page: opens each tab, and gives the text of those that have failed or show no number. */
async function faultsOfViews() {
  const faults = [];
  for (const tab of document.querySelectorAll("[aria-label=Views] [role=tab]")) {
    tab.click();
    await new Promise(requestAnimationFrame);
    const text = document.querySelector(".frame-view")?.textContent ?? "";
    if (/could not be drawn|NaN|Infinity|undefined/.test(text)) faults.push(text);
  }
  return faults;
}

async function follow(reader, link) {
  await reader.go();
  await link.first().click();
  await reader.settle();
  return {
    ...(await reader.place()),
    text: await reader.page.getByRole("tabpanel").first().textContent(),
  };
}

pageTest("rows lead to their evidence", { run: "renamed" }, async (reader) => {
  const { page } = reader;
  const row = page
    .getByRole("row")
    .filter({ has: page.getByRole("link", { name: MARKUP.hottest }) });
  const source = await follow(reader, row.locator(".place a"));
  assert.equal(source.view, "source");
  assert.match(source.text, /cells\[i\] = 0.5/);
  const flame = await follow(reader, row.locator(".name a"));
  assert.deepEqual([flame.view, flame.path], ["flame", source.path]);
  assert.ok(flame.text.includes(MARKUP.hottest));
});

const sample = () => pageOf("sample", join(ROOT, "tests/samples/version-1.assay"));

pageTest("advice leads to its evidence", { run: sample, place: {} }, async (reader) => {
  const links = reader.page.locator("[data-kind=load_imbalance] a");
  const { ranks } = reader.report.findings.find(({ kind }) => kind === "load_imbalance");
  const hashes = await links.evaluateAll((all) => all.map((link) => link.hash));
  assert.match(
    hashes.join(" "),
    RegExp(`source&(path=\\d+) #view=cube&\\1 .*time&ranks=${ranks}$`),
  );
});

pageTest("a leak leads to the heap, by what was not freed", { run: "heap" }, async (reader) => {
  const table = reader.page.locator("section", {
    has: reader.page.locator("h3", { hasText: "Never freed" }),
  });
  const { view, metric } = await follow(reader, table.getByRole("link", { name: "Heap" }));
  assert.deepEqual([view, metric], ["heap", "unfreed"]);
});

pageTest("a wait leads to the timeline", { run: "trace" }, async (reader) => {
  const { view } = await follow(
    reader,
    reader.page.locator(".cards").getByRole("link", { name: "Timeline" }),
  );
  assert.equal(view, "timeline");
});

import assert from "node:assert/strict";
import { altered, assertNear, MARKUP, named, pageTest } from "./harness.js";

const TIME = { view: "time" };
const hottest = ({ page }, name) => page.locator(".time-hottest tr", { hasText: name });

pageTest("time has the report's figures", { run: "renamed", place: TIME }, async (reader) => {
  const { report } = reader;
  for (const key of ["compute", "mpi", "io"])
    assertNear(await reader.figure(`[data-activity=${key}]`), report.split_s[key], 0.02);
  const [least, mean, most] = await reader.figures("[data-series=rss_bytes]");
  assertNear(least, Math.min(...report.timeline.rss_bytes.map((bin) => bin.min ?? Infinity)));
  assertNear(most, Math.max(...report.timeline.rss_bytes.map((bin) => bin.max ?? 0)));
  assert.ok(least < mean && mean < most);
  for (const name of ["MPI_Init", MARKUP.hottest])
    assertNear(await reader.figure(hottest(reader, name)), named(report.functions, name).self_s);

  const picture = reader.page.getByRole("img", { name: "main activity of each rank" });
  await picture.click({ position: { x: 200, y: 24 } });
  await reader.page.mouse.move(0, 0);
  await reader.settle();
  assert.equal((await reader.place()).ranks, "1");
  assertNear(await reader.figure("[data-activity=mpi]"), report.ranks[1].split_s.mpi, 0.02);
});

pageTest("dragging narrows the other views", { run: "mpi", place: TIME }, async (reader) => {
  const { page, report } = reader;
  const wallS = report.run.wall_s;
  const writing = report.timeline.activity.filter(({ split_s }) => split_s.io > split_s.compute);
  const lastS = writing.at(-1).to_s;
  await reader.drag(page.locator(".time-plot .u-over").first(), (lastS - 0.15) / wallS, 0.999);
  const { from, to } = await reader.place();
  assertNear(Number(from), lastS - 0.15, 0.01);
  assertNear(Number(to), wallS, 0.01);
  assert.equal(await hottest(reader, "MPI_Init").count(), 0);
  await hottest(reader, "pwrite").getByRole("link", { name: "Flame graph" }).click();
  const flame = await reader.place();
  assert.deepEqual([flame.view, flame.from, flame.to], ["flame", from, to]);
});

pageTest("the cursor gives one bin's figures", { run: "openmp", place: TIME }, async (reader) => {
  const { page, report } = reader;
  const bins = report.timeline.cpu_cores;
  const bin = bins[bins.length >> 1];
  const { x, y, width } = await page.locator(".time-plot .u-over").first().boundingBox();
  await page.mouse.move(x + (width * (bin.from_s + bin.to_s)) / 2 / report.run.wall_s, y + 9);
  await reader.settle();
  assertNear((await reader.figures("[data-series=cpu_cores]"))[1], bin.mean);
  const fields = await page
    .getByRole("group", { name: "Selection" })
    .locator("label")
    .allTextContents();
  assert.deepEqual(fields, ["From", "To", "Threads"]);
});

pageTest(
  "a heap run has its heap, and no activities",
  { run: "heap", place: TIME },
  async (reader) => {
    const [, , most] = await reader.figures("[data-series=heap_bytes]");
    assertNear(most, reader.report.heap.peak_bytes, 0.01);
    assert.equal(await reader.page.locator("[data-activity]").count(), 0);
  },
);

const BRIEF_PEAK = `UPDATE heap_level SET highest_bytes = 1 << 30
  WHERE space = 'heap' AND instant = (SELECT max(instant) / 2 FROM heap_level)`;

pageTest(
  "the heap's highest includes a peak between two instants",
  { run: () => altered("peak", BRIEF_PEAK, "heap"), place: TIME },
  async (reader) => {
    const [, mean, most] = await reader.figures("[data-series=heap_bytes]");
    assert.equal(most, 2 ** 30);
    assert.ok(mean < reader.report.heap.peak_bytes);
  },
);

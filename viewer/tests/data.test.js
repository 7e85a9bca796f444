// A page's data and its sums, without a browser, against the JSON report and the run file.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { assay, assertNear, call, folder, pageOf, ROOT, runOf } from "./harness.js";

const outfile = join(folder, "model.mjs");
const contents = ["run", "slice", "unpack"].map((name) => `export * from "./${name}";`).join("");
const stdin = { contents, resolveDir: join(ROOT, "viewer/src/model") };
buildSync({ stdin, outfile, bundle: true, format: "esm" });
const { Run, Slice, unpack } = await import(pathToFileURL(outfile).href);

async function open(page) {
  const [, base64] = /id=run-data[^>]*>([^<]*)/.exec(readFileSync(page.html, "utf8"));
  const run = new Run(await unpack(base64));
  const tally = (key, selection) => {
    assert.equal(run.metric(key).key, key);
    return new Slice(run, { ranks: "", threads: "", ...selection }).tally(run.metric(key));
  };
  return { ...page, run, tally };
}

const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);

function assertFunctions(run, tally, rows, key) {
  const { function: functionOf, functionNames } = run.data.paths;
  const sums = new Map();
  tally.self.forEach((amount, path) => {
    const name = functionNames[functionOf[path]];
    sums.set(name, amount + (sums.get(name) ?? 0));
  });
  assert.ok(rows.length > 1);
  for (const row of rows)
    assert.ok(Math.abs(sums.get(row.name) - row[key]) <= 1e-6 + 1e-5 * row[key], row.name);
}

test("the metrics of a trace add up to the report's figures", async () => {
  const { run, tally, report } = await open(await runOf("trace"));
  assertFunctions(run, tally("time"), report.functions, "self_s");
  assertFunctions(run, tally("compute"), report.functions, "self_compute_s");
  assert.equal(tally("sent").total[0], sum(report.mpi.calls, "sent_bytes"));
  assertNear(tally("waiting").total[0], sum(report.waits, "time_s"));
});

test("the metrics of a heap run add up to the report's figures", async () => {
  const { tally, report } = await open(await runOf("heap"));
  assert.equal(tally("peak").total[0], report.heap.peak_bytes);
  assert.equal(tally("allocations").total[0], report.heap.allocations);
  assert.equal(tally("allocated").total[0], report.heap.allocated_bytes);
});

test("a part has the figures that the whole page gives for it, and says what it is", async () => {
  const whole = await open(await runOf("trace"));
  const span = { fromS: whole.report.run.wall_s * 0.123, toS: whole.report.run.wall_s * 0.876 };
  const flags = ["--ranks", "1", "--from", `${span.fromS}`, "--to", `${span.toS}`];
  const { run, tally, report } = await open(await pageOf("part", whole.file, ...flags));
  assertFunctions(run, tally("time"), report.functions, "self_s");
  assertFunctions(run, whole.tally("time", { ranks: "1", span }), report.functions, "self_s");
  assert.deepEqual([...run.data.threads.ranks], [1]);
  assert.equal(report.part.ranks, "1");
  assert.match(report.verdict, /a part of the run: rank 1, from/);
  assert.equal(report.answers, undefined);
  const total = (split) => Object.values(split).reduce((a, b) => a + b);
  const ofBins = report.timeline.activity.reduce((all, bin) => all + total(bin.split_s), 0);
  assertNear(ofBins, total(report.split_s));
});

test("threads add up to their rank, and a part says that it cannot tell them apart", async () => {
  const whole = await open(await runOf("openmp"));
  const span = { fromS: whole.report.run.wall_s * 0.2, toS: whole.report.run.wall_s * 0.8 };
  const [main, others] = ["0", "1-999"].map((threads) => whole.tally("time", { threads, span }));
  assert.ok(main.total[0] > 0 && others.total[0] > 0 && main.coarseShare === 0);
  assertNear(main.total[0] + others.total[0], whole.tally("time", { span }).total[0]);
  const part = await open(await pageOf("window", whole.file, "--from", `${span.fromS}`));
  for (const selection of [{ threads: "0" }, { threads: "0", span }])
    assertNear(part.tally("time", selection).coarseShare, 1);
});

test("a part that the run does not have is refused", async () => {
  const { file } = await runOf("heap");
  await assert.rejects(assay("report", file, "--ranks", "7"), /has no rank 7/);
  await assert.rejects(assay("report", file, "--from", "0.001"), /cannot narrow/);
  await assert.rejects(assay("report", (await runOf("trace")).file, "--from", "9h"), /nothing was/);
});

test("a large run keeps its totals, and the rank that stands out", async () => {
  const maker = join(ROOT, "bench/large_run.py");
  await call("python3", maker, "large.assay", "--ranks", "330", "--paths", "2000");
  const { run, tally, report } = await open(await pageOf("large", "large.assay"));
  const time = run.metric("time");
  assert.ok(time.leeway > 0 && time.moments.count.some((count) => count > 1));
  assertFunctions(run, tally("time"), report.functions, "self_s");
  assert.equal(tally("time").coarseShare, 0);
  assert.ok(tally("time", { span: { fromS: 60, toS: 66 } }).coarseShare > 0);
  const { self } = tally("compute");
  const hottest = self.indexOf(Math.max(...self));
  for (const span of [undefined, { fromS: 60, toS: 300 }]) {
    const [odd, usual] = ["110", "111"].map((ranks) => tally("compute", { ranks, span }).self);
    assertNear(odd[hottest] / usual[hottest], 3, 0.15);
  }
});

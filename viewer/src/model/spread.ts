// How the amount of some call paths is spread over nodes, ranks and threads.
import type { Metric } from "./data";
import { depthFirst, remembered, type PathGroup } from "./path-group";
import type { Run } from "./run";
import type { Slice } from "./slice";

/** A node, a rank or a thread. */
export interface Owner {
  key: string;
  name: string;
  /** NaN if it was not measured. */
  amount: number;
  /** The amount is in part a mean over neighbours. */
  isCoarse: boolean;
  parent?: Owner;
  children: Owner[];
  /** Its numbers. */
  ranks: number[];
  thread?: number;
}

export interface Spread {
  hosts: Owner[];
  ranks: Owner[];
  /** Of the ranks that have several. */
  threads: Owner[];
}

/** Adds to whole ranges, each in one step. */
class RangeSums {
  private readonly alone: Float64Array;
  private readonly steps: Float64Array;
  private readonly opened: Int32Array;

  constructor(count: number) {
    this.alone = new Float64Array(count);
    this.steps = new Float64Array(count + 1);
    this.opened = new Int32Array(count + 1);
  }

  addToEach(first: number, count: number, amount: number): void {
    if (count === 1) this.alone[first] += amount;
    else {
      this.steps[first] += amount;
      this.steps[first + count] -= amount;
      this.opened[first]++;
      this.opened[first + count]--;
    }
  }

  finish(): { sums: Float64Array; isShared: Uint8Array } {
    const isShared = new Uint8Array(this.alone.length);
    let [level, open] = [0, 0];
    const sums = this.alone.map((amount, n) => {
      open += this.opened[n];
      // Rounding must not leave a trace where no range is open.
      level = open ? level + this.steps[n] : 0;
      isShared[n] = +(open > 0);
      return amount + Math.max(0, level);
    });
    return { sums, isShared };
  }
}

function markPaths(group: PathGroup, of: "self" | "total"): Uint8Array {
  const { paths, start, end } = depthFirst(group.run);
  const isMarked = new Uint8Array(paths.length);
  for (const path of group.paths)
    for (let at = start[path]; at < (of === "self" ? start[path] + 1 : end[path]); at++)
      isMarked[paths[at]] = 1;
  return isMarked;
}

function sumByThread(run: Run, { path, first, count, value }: Metric, isMarked: Uint8Array) {
  const sums = new RangeSums(run.threadCount);
  for (let n = 0; n < value.length; n++)
    if (isMarked[path[n]]) sums.addToEach(first[n], count[n], value[n] / count[n]);
  return sums.finish();
}

/** For each rank, the part of its amount that lies in the span. */
function sharesInSpan(slice: Slice, metric: Metric, isMarked: Uint8Array, ofThreads: Float64Array) {
  const { run } = slice;
  if (!slice.selection.span || !metric.moments) return undefined;
  const before = new Float64Array(run.rankCount + 1);
  run.data.threads.rank.forEach((rank, thread) => (before[rank + 1] += ofThreads[thread]));
  for (let rank = 0; rank < run.rankCount; rank++) before[rank + 1] += before[rank];
  const { path, first, count, value } = metric.moments;
  const inSpan = slice.momentShares(metric.moments);
  const shares = new RangeSums(run.rankCount);
  for (let n = 0; n < value.length; n++) {
    const amount = isMarked[path[n]] && value[n] * inSpan(n);
    const whole = amount && before[first[n] + count[n]] - before[first[n]];
    if (whole > 0) shares.addToEach(first[n], count[n], amount / whole);
  }
  return shares.finish();
}

const knowsThreads = remembered(
  (metric: Metric, run: Run) =>
    !run.data.heap && (metric.leeway !== undefined || metric.count.every((count) => count === 1)),
);

/** These metrics are of one process. */
const isOfLargest = ({ key }: Metric): boolean => key === "peak" || key === "mapped_peak";

function adopt(parent: Owner, child: Owner): void {
  child.parent = parent;
  parent.children.push(child);
  parent.isCoarse ||= child.isCoarse;
  if (!isNaN(child.amount)) parent.amount = (parent.amount || 0) + child.amount;
}

function makeOwner(key: string, name: string, ranks: number[]): Owner {
  return { key, name, ranks, amount: NaN, isCoarse: false, children: [] };
}

/** The selected ranks, each with its selected threads. */
function listRanks(slice: Slice, group: PathGroup, of: "self" | "total"): Map<number, Owner> {
  const { run } = slice;
  const { metric } = group.tally;
  const { threads } = run.data;
  const isMarked = markPaths(group, of);
  const { sums, isShared } = sumByThread(run, metric, isMarked);
  const shares = sharesInSpan(slice, metric, isMarked, sums);
  const isWhole = of === "total" && group.paths[0] === 0;
  const ranks = new Map<number, Owner>();
  threads.rank.forEach((index, n) => {
    if (!slice.threads.has[n]) return;
    const [number, thread] = [threads.ranks[index], threads.number[n]];
    const rank = ranks.get(index) ?? makeOwner(`r${number}`, `Rank ${number}`, [number]);
    ranks.set(index, rank);
    const isMeasured = isOfLargest(metric)
      ? threads.rank[metric.first[0]] === index
      : isWhole || !threads.rankIsBrief[index];
    const name = thread ? `Thread ${thread}` : "Main thread";
    const owner = makeOwner(`t${number}.${thread}`, name, rank.ranks);
    owner.thread = thread;
    owner.amount = isMeasured || sums[n] ? sums[n] * (shares?.sums[index] ?? 1) : NaN;
    owner.isCoarse = !!((isShared[n] && metric.leeway) || shares?.isShared[index]);
    adopt(rank, owner);
  });
  return ranks;
}

export function spreadOf(slice: Slice, group: PathGroup, of: "self" | "total"): Spread {
  const { rankHost, hosts: names } = slice.run.data.threads;
  const ranks = listRanks(slice, group, of);
  const hasThreads = knowsThreads(group.tally.metric, slice.run);
  const hosts = new Map<number, Owner>();
  const threads: Owner[] = [];
  ranks.forEach((rank, index) => {
    const number = rankHost[index];
    const host = hosts.get(number) ?? makeOwner(`n${number}`, names[number] || "Unknown node", []);
    hosts.set(number, host);
    host.ranks.push(rank.ranks[0]);
    adopt(host, rank);
    if (!hasThreads || rank.children.every(({ thread }) => !thread)) rank.children = [];
    for (const thread of rank.children) threads.push(thread);
  });
  return { hosts: [...hosts.values()], ranks: [...ranks.values()], threads };
}

/** Of those that were measured; undefined if none was. */
export function extremesOf(owners: Owner[]) {
  const known = owners.filter(({ amount }) => !isNaN(amount));
  if (!known.length) return undefined;
  return {
    least: known.reduce((best, one) => (one.amount < best.amount ? one : best)),
    mean: known.reduce((sum, { amount }) => sum + amount, 0) / known.length,
    most: known.reduce((best, one) => (one.amount > best.amount ? one : best)),
  };
}

/** The same as the whole of its tally, without the work of making one for every metric. */
export function totalOf(slice: Slice, metric: Metric): number {
  const { first, count, value, onlyActivity } = metric;
  if (slice.selection.span && metric.moments) {
    if (onlyActivity === undefined) return slice.tally(metric).total[0];
    const amounts = slice.tally(slice.run.data.metrics[0]).selfByActivity[onlyActivity] ?? [];
    let sum = 0;
    for (let path = 0; path < amounts.length; path++) sum += amounts[path];
    return sum;
  }
  let sum = 0;
  for (let n = 0; n < value.length; n++) sum += value[n] * slice.threads.share(first[n], count[n]);
  return sum;
}

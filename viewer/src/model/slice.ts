// The part of a run that is selected, and its sums. Each is worked out when it is first asked for.
import type { Metric, Moments } from "./data";
import { parseSet } from "./number-set";
import { remembered, sumCallees } from "./path-group";
import type { Selection, Span } from "./place";
import type { Run } from "./run";

/** A metric's amounts in a slice. */
export interface Tally {
  metric: Metric;
  /** By path: in itself, and with all that it calls. `total[0]` is the whole. */
  self: Float64Array;
  total: Float64Array;
  /** For each activity, `self` of that alone; undefined if there is none. */
  selfByActivity: (Float64Array | undefined)[];
  /** A span is selected, but the metric knows nothing of time: these are the whole run's. */
  ignoresSpan: boolean;
  /** The part of the whole that comes from cells which the selection cuts through. */
  coarseShare: number;
}

type ByActivity = Tally["selfByActivity"];
type Cells = Pick<Metric, "path" | "activity" | "first" | "count" | "value">;

/** `coarse` is what comes from cells that the selection cuts through. */
interface Sums {
  byActivity: ByActivity;
  whole: number;
  coarse: number;
}

/** Of the chosen owners, or of all. With `weights`, each cell counts that much. */
function sum(cells: Cells, run: Run, owners?: Choice, weights?: Float64Array): Sums {
  const { path, activity, first, count, value } = cells;
  const byActivity: ByActivity = [];
  const before = owners && owners.count < owners.has.length ? owners.before : undefined;
  let whole = 0;
  let coarse = 0;
  for (let n = 0; n < value.length; n++) {
    let amount = weights ? value[n] * weights[n] : value[n];
    if (before) {
      // Not by `share`: most cells are wholly in or out, and need no division.
      const chosen = before[first[n] + count[n]] - before[first[n]];
      if (chosen === 0) continue;
      if (chosen < count[n]) coarse += amount *= chosen / count[n];
    }
    if (amount === 0) continue;
    (byActivity[activity[n]] ??= new Float64Array(run.pathCount))[path[n]] += amount;
    whole += amount;
  }
  return { byActivity, whole, coarse };
}

const sumAll = remembered((cells: Cells, run: Run) => sum(cells, run));

function sumChosen(cells: Cells, run: Run, owners: Choice): Sums {
  return owners.count === owners.has.length ? sumAll(cells, run) : sum(cells, run, owners);
}

/** Multiplies each amount by the ratio of two others. */
function scale(sums: Sums, part: Sums, whole: Sums): void {
  sums.byActivity.forEach((amounts, activity) => {
    const [above, below] = [part.byActivity[activity], whole.byActivity[activity]];
    if (!amounts || !below || above === below) return;
    for (let path = 0; path < amounts.length; path++)
      if (below[path]) amounts[path] *= above ? above[path] / below[path] : 0;
  });
}

function clamped(edgesS: Float64Array, span?: Span): Float64Array {
  return span ? edgesS.map((edgeS) => Math.min(span.toS, Math.max(span.fromS, edgeS))) : edgesS;
}

/** How much of a range of bins lies in the span to which `withinS` is clamped. */
function shareOfBins(edgesS: Float64Array, withinS: Float64Array, from: number, to: number) {
  return (withinS[to] - withinS[from]) / (edgesS[to] - edgesS[from]);
}

const roomForShares = remembered(({ value }: Moments) => new Float64Array(value.length));

/** For all moments at once. The next call writes over the array. */
function sharesInSpan(moments: Moments, span: Span): Float64Array {
  const { edgesS, bin, binCount } = moments;
  const withinS = clamped(edgesS, span);
  const shares = roomForShares(moments);
  for (let n = 0; n < shares.length; n++)
    shares[n] = shareOfBins(edgesS, withinS, bin[n], bin[n] + binCount[n]);
  return shares;
}

/** The part of a span's amount that comes from moments of several bins which reach beyond it. */
function shareSpreadEvenly({ binCount, value }: Moments, shares: Float64Array): number {
  let whole = 0;
  let spread = 0;
  for (let n = 0; n < shares.length; n++) {
    whole += value[n] * shares[n];
    if (binCount[n] > 1 && shares[n] < 1) spread += value[n] * shares[n];
  }
  return spread / (whole || 1);
}

const coarseShareOf = ({ coarse, whole }: Sums): number => coarse / (whole || 1);

function addTo(sums: Float64Array, amounts: Float64Array): void {
  for (let n = 0; n < sums.length; n++) sums[n] += amounts[n];
}

/** Ones and zeros, and how many ones lie before each. */
export class Choice {
  readonly before: Uint32Array;
  readonly count: number;

  constructor(readonly has: Uint8Array) {
    this.before = new Uint32Array(has.length + 1);
    for (let n = 0; n < has.length; n++) this.before[n + 1] = this.before[n] + has[n];
    this.count = this.before[has.length];
  }

  /** How much of a range is chosen, from 0 to 1. */
  share(first: number, count: number): number {
    return (this.before[first + count] - this.before[first]) / count;
  }
}

export class Slice {
  /** By index, not by number. */
  readonly ranks: Choice;
  readonly threads: Choice;
  private readonly threadsOfRanks: Choice;
  private readonly tallies = new Map<Metric, Tally>();

  constructor(
    readonly run: Run,
    readonly selection: Selection,
  ) {
    const { threads } = run.data;
    const hasRank = parseSet(selection.ranks) ?? (() => true);
    const hasThread = parseSet(selection.threads) ?? (() => true);
    this.ranks = new Choice(Uint8Array.from(threads.ranks, (rank) => +hasRank(rank)));
    const ofRanks = Uint8Array.from(threads.rank, (rank) => this.ranks.has[rank]);
    this.threadsOfRanks = new Choice(ofRanks);
    this.threads = new Choice(ofRanks.map((has, n) => has && +hasThread(threads.number[n])));
  }

  /** How much of each bin lies in the span, from 0 to 1. */
  binShares(edgesS: Float64Array): Float64Array {
    const withinS = clamped(edgesS, this.selection.span);
    return edgesS.slice(1).map((_, bin) => shareOfBins(edgesS, withinS, bin, bin + 1) || 0);
  }

  tally(metric: Metric): Tally {
    let tally = this.tallies.get(metric);
    if (!tally) this.tallies.set(metric, (tally = this.makeTally(metric)));
    return tally;
  }

  /** How much of each moment lies in the span. */
  momentShares({ edgesS, bin, binCount }: Moments) {
    const withinS = clamped(edgesS, this.selection.span);
    return (n: number) => shareOfBins(edgesS, withinS, bin[n], bin[n] + binCount[n]);
  }

  /**
   * Moments know ranks but not threads, and in a large run only ranges of ranks. So a path's time
   * in the span goes to the chosen threads as its time in the whole run does.
   */
  private sumInSpan(metric: Metric, moments: Moments, span: Span): Sums {
    const { run, ranks, threads, threadsOfRanks } = this;
    const shares = sharesInSpan(moments, span);
    const sums = sum(moments, run, ranks, shares);
    let coarseShare = Math.max(coarseShareOf(sums), shareSpreadEvenly(moments, shares));
    if (sums.coarse || threads.count < threadsOfRanks.count) {
      const ofThreads = sum(metric, run, threads);
      if (sums.coarse) scale(sums, sumAll(moments, run), sum(moments, run, ranks));
      const reference = sums.coarse ? sumAll(metric, run) : sumChosen(metric, run, threadsOfRanks);
      scale(sums, ofThreads, reference);
      coarseShare = Math.max(coarseShare, coarseShareOf(ofThreads));
    }
    return { ...sums, coarse: coarseShare * sums.whole };
  }

  private makeTally(metric: Metric): Tally {
    const { span } = this.selection;
    const sums =
      span && metric.moments && this.threads.count
        ? this.sumInSpan(metric, metric.moments, span)
        : sumChosen(metric, this.run, this.threads);
    const self = new Float64Array(this.run.pathCount);
    for (const amounts of sums.byActivity) if (amounts) addTo(self, amounts);
    return {
      metric,
      self,
      total: sumCallees(this.run, self.slice()),
      selfByActivity: sums.byActivity,
      ignoresSpan: !!span && !metric.moments,
      coarseShare: coarseShareOf(sums),
    };
  }
}

// The part of a run that is selected, and its sums. Each is worked out when it is first asked for.
import type { Metric, Moments } from "./data";
import { parseSet } from "./number-set";
import type { Selection } from "./place";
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

/** These are the same in every slice. */
const sumsOfAll = new WeakMap<Cells, ByActivity>();

function addTo(sums: Float64Array, amounts: Float64Array): void {
  for (let n = 0; n < sums.length; n++) sums[n] += amounts[n];
}

/** Ones and zeros, and how many ones lie before each. */
export class Choice {
  private readonly before: Uint32Array;
  readonly count: number;

  constructor(readonly has: Uint8Array) {
    this.before = new Uint32Array(has.length + 1);
    has.forEach((isChosen, n) => (this.before[n + 1] = this.before[n] + isChosen));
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
    const { fromS, toS } = this.selection.span ?? { fromS: -Infinity, toS: Infinity };
    return edgesS.slice(1).map((endS, bin) => {
      const withinS = Math.min(endS, toS) - Math.max(edgesS[bin], fromS);
      return withinS > 0 ? withinS / (endS - edgesS[bin]) : 0;
    });
  }

  tally(metric: Metric): Tally {
    let tally = this.tallies.get(metric);
    if (!tally) this.tallies.set(metric, (tally = this.makeTally(metric)));
    return tally;
  }

  private sum(cells: Cells, owners?: Choice, inSpan?: (cell: number) => number) {
    const byActivity: ByActivity = [];
    const { path, activity, first, count, value } = cells;
    let coarse = 0;
    for (let n = 0; n < value.length;) {
      const end = activity.lastIndexOf(activity[n]) + 1;
      const amounts = new Float64Array(this.run.pathCount);
      let whole = 0;
      for (; n < end; n++) {
        const ofOwners = owners ? owners.share(first[n], count[n]) : 1;
        if (ofOwners === 0) continue;
        const amount = value[n] * ofOwners * (inSpan ? inSpan(n) : 1);
        amounts[path[n]] += amount;
        whole += amount;
        if (ofOwners < 1) coarse += amount;
      }
      if (whole) byActivity[activity[end - 1]] = amounts;
    }
    return { byActivity, coarse };
  }

  private sumAll(cells: Cells): ByActivity {
    const sums = sumsOfAll.get(cells) ?? this.sum(cells).byActivity;
    sumsOfAll.set(cells, sums);
    return sums;
  }

  /** How much of each moment lies in the span. */
  momentShares({ edgesS, bin, binCount }: Moments) {
    const { fromS, toS } = this.selection.span ?? { fromS: -Infinity, toS: Infinity };
    return (n: number) => {
      const startS = edgesS[bin[n]];
      const endS = edgesS[bin[n] + binCount[n]];
      return Math.max(0, Math.min(endS, toS) - Math.max(startS, fromS)) / (endS - startS);
    };
  }

  /**
   * Moments know ranks but not threads, and in a large run only ranges of ranks. So a path's time
   * in the span goes to the chosen threads as its time in the whole run does.
   */
  private sumInSpan(metric: Metric, moments: Moments) {
    const sums = this.sum(moments, this.ranks, this.momentShares(moments));
    const scale = (part: ByActivity, whole: ByActivity) =>
      sums.byActivity.forEach((amounts, activity) => {
        const [above, below] = [part[activity], whole[activity]];
        for (let path = 0; amounts && path < amounts.length; path++)
          if (below?.[path]) amounts[path] *= (above?.[path] ?? 0) / below[path];
      });
    if (sums.coarse) {
      scale(this.sumAll(moments), this.sum(moments, this.ranks).byActivity);
      scale(this.sum(metric, this.threads).byActivity, this.sumAll(metric));
    } else if (this.threads.count < this.threadsOfRanks.count) {
      const ofRanks = this.sum(metric, this.threadsOfRanks).byActivity;
      scale(this.sum(metric, this.threads).byActivity, ofRanks);
    }
    return this.threads.count ? sums : { byActivity: [], coarse: 0 };
  }

  private makeTally(metric: Metric): Tally {
    const { span } = this.selection;
    const { byActivity, coarse } =
      span && metric.moments
        ? this.sumInSpan(metric, metric.moments)
        : this.sum(metric, this.threads);
    const self = new Float64Array(this.run.pathCount);
    for (const amounts of byActivity) if (amounts) addTo(self, amounts);
    const total = self.slice();
    const { parent } = this.run.data.paths;
    for (let path = total.length - 1; path > 0; path--) total[parent[path]] += total[path];
    return {
      metric,
      self,
      total,
      selfByActivity: byActivity,
      ignoresSpan: !!span && !metric.moments,
      coarseShare: Math.min(1, coarse / (total[0] || 1)),
    };
  }
}

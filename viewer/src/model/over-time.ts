// The figures by bin of time, over the selected ranks.
import type { Series, TimePart } from "./data";
import type { Run } from "./run";
import type { Slice } from "./slice";

/** Seconds as a URL has them: to a ten-thousandth of the run or better. */
export function shortTime(run: Run, atS: number): string {
  const { fromS, toS } = run.data.run;
  const decimals = Math.min(12, Math.max(0, 4 - Math.floor(Math.log10(toS - fromS))));
  return `${Number(atS.toFixed(decimals))}`;
}

export interface Row {
  /** Where its bins begin in the columns. */
  at: number;
  /** Its ranks, by index, and how many of them are selected. */
  first: number;
  count: number;
  chosen: number;
}

/** The rows that hold any selected rank. */
export function chosenRows(slice: Slice, { rowStarts, edgesS }: TimePart): Row[] {
  return Array.from(rowStarts.subarray(0, -1), (first, row) => {
    const count = rowStarts[row + 1] - first;
    const chosen = Math.round(count * slice.ranks.share(first, count));
    return { at: row * (edgesS.length - 1), first, count, chosen };
  }).filter((row) => row.chosen);
}

export interface Band {
  activity: number;
  /** By bin: the mean share of the main threads' time, and the same with the bands below. */
  share: Float64Array;
  top: Float64Array;
}

export function activityBands(slice: Slice, time: TimePart): Band[] {
  const rows = chosenRows(slice, time);
  let top = new Float64Array(time.edgesS.length - 1);
  return time.activities.flatMap((shares, activity) => {
    if (!shares) return [];
    const share = new Float64Array(top.length);
    for (const { at, chosen } of rows)
      for (let bin = 0; bin < share.length; bin++)
        share[bin] += (shares[at + bin] * chosen) / slice.ranks.count;
    top = top.map((below, bin) => below + share[bin]);
    return [{ activity, share, top }];
  });
}

/** By bin, across ranks; NaN where none was measured. */
export type Spread = Record<"least" | "mean" | "most", Float64Array>;

export function seriesSpread(slice: Slice, time: TimePart, series: Series): Spread {
  const rows = chosenRows(slice, time);
  const [least, mean, most] = [0, 1, 2].map(() => time.edgesS.slice(1).fill(NaN));
  for (let bin = 0; bin < mean.length; bin++) {
    let sum = 0,
      ranks = 0,
      low = Infinity,
      high = -Infinity;
    for (const { at, chosen } of rows) {
      if (Number.isNaN(series.mean[at + bin])) continue;
      sum += series.mean[at + bin] * chosen;
      ranks += chosen;
      low = Math.min(low, (series.least ?? series.mean)[at + bin]);
      high = Math.max(high, (series.most ?? series.mean)[at + bin]);
    }
    if (ranks) [least[bin], mean[bin], most[bin]] = [low, sum / ranks, high];
  }
  return { least, mean, most };
}

/** The sum of each bin's value times its seconds, and the seconds of the bins that have a value. */
export function integrate(values: Float64Array, binsS: Float64Array): [number, number] {
  let [sum, knownS] = [0, 0];
  values.forEach((value, bin) => {
    if (Number.isNaN(value)) return;
    sum += value * binsS[bin];
    knownS += binsS[bin];
  });
  return [sum, knownS];
}

/** The lowest and highest of any rank and the mean, in the bins that count for any seconds. */
export function summarise({ least, mean, most }: Spread, binsS: Float64Array): number[] {
  const [sum, knownS] = integrate(mean, binsS);
  const counts = (value: number, bin: number) => binsS[bin] > 0 && !Number.isNaN(value);
  if (!knownS) return [NaN, NaN, NaN];
  return [Math.min(...least.filter(counts)), sum / knownS, Math.max(...most.filter(counts))];
}

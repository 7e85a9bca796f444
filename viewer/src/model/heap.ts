// What src/explorer/heap.c writes, and its sums over the selected ranks.
import type { Slice, Tally } from "./slice";

type Level = "bytes" | "highest" | "mapped" | "resident";

/** The levels are row after row, one for each instant, with NaN where nothing was measured. */
export interface HeapPart extends Record<Level, Float64Array> {
  /** 0, and then the instants. */
  edgesS: Float64Array;
  /** For each rank. A row has the sum of its ranks. */
  rankRow: Uint32Array;
  /** For each rank, of its largest process; or NaN. */
  peakBytes: Float64Array;
  peakS: Float64Array;
  isEstimate: boolean;
  /** Only a rank's largest lines, and those that grow. `bytes` has a series for each `line`. */
  lineLevels: { row: Uint32Array; line: Uint32Array; bytes: Float64Array };
  /** The paths that allocate, and the line that names each. */
  sitePath: Uint32Array;
  siteLine: Uint32Array;
  lineNames: string[];
  /** A path that ends in the line. */
  linePath: Uint32Array;
}

export interface History extends Record<Level, Float64Array> {
  /** By line, the one that held most first. */
  lines: Map<number, Float64Array>;
  /** The selection cuts through a row. */
  isCoarse: boolean;
  /** The index of the selected rank with the highest peak, or -1. */
  peakRank: number;
}

function rowShares({ rankRow }: HeapPart, { ranks }: Slice): number[] {
  const shares: number[] = [];
  for (let first = 0, end = 1; first < rankRow.length; end++)
    if (rankRow[end] !== rankRow[first]) {
      shares.push(ranks.share(first, end - first));
      first = end;
    }
  return shares;
}

export function historyOf(part: HeapPart, slice: Slice): History {
  const count = part.edgesS.length - 1;
  const shares = rowShares(part, slice);
  const empty = (): Float64Array => new Float64Array(count).fill(NaN);
  const add = (sums: Float64Array, from: Float64Array, series: number, share: number) => {
    for (let n = 0; share && n < count; n++)
      if (!isNaN(from[series * count + n]))
        sums[n] = (sums[n] || 0) + share * from[series * count + n];
    return sums;
  };
  const sum = (level: Level) =>
    shares.reduce((sums, share, row) => add(sums, part[level], row, share), empty());
  const lines = new Map<number, Float64Array>();
  part.lineLevels.line.forEach((line, series) => {
    const share = shares[part.lineLevels.row[series]];
    if (share)
      lines.set(line, add(lines.get(line) ?? empty(), part.lineLevels.bytes, series, share));
  });
  const most = new Map([...lines.values()].map((levels) => [levels, Math.max(...levels)]));
  return {
    bytes: sum("bytes"),
    highest: sum("highest"),
    mapped: sum("mapped"),
    resident: sum("resident"),
    lines: new Map([...lines].sort(([, a], [, b]) => (most.get(b) ?? 0) - (most.get(a) ?? 0))),
    isCoarse: shares.some((share) => share > 0 && share < 1),
    peakRank: part.peakBytes.reduce(
      (best, bytes, rank) =>
        slice.ranks.has[rank] && bytes > (part.peakBytes[best] ?? 0) ? rank : best,
      -1,
    ),
  };
}

/** The index of the edge that is nearest to a moment. */
export function edgeAt({ edgesS }: HeapPart, atS: number): number {
  const off = (edge: number): number => Math.abs(edgesS[edge] - atS);
  return edgesS.reduce((best, _, edge) => (off(edge) < off(best) ? edge : best), 0);
}

/** Nothing is held as the job starts. */
export const levelAt = (levels: Float64Array, edge: number): number =>
  edge ? levels[edge - 1] : 0;

export function sumByLine(part: HeapPart, { self }: Tally): Float64Array {
  const sums = new Float64Array(part.lineNames.length);
  part.sitePath.forEach((path, site) => (sums[part.siteLine[site]] += self[path]));
  return sums;
}

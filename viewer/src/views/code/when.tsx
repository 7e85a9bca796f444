// A small chart of when some call paths ran.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Moments } from "../../model/data";
import { depthFirst, remembered, type PathGroup } from "../../model/path-group";
import type { Run } from "../../model/run";
import type { Slice } from "../../model/slice";

const COLUMNS = 40;
const HEIGHT = 14;
/** What is lower is an error of rounding. */
const LEAST_HEIGHT = 1e-6;

/** The moments with their paths depth first, so that all under a path lie together. */
const inOrder = remembered((moments: Moments, run: Run) => {
  const { start } = depthFirst(run);
  const { path } = moments;
  const starts = new Uint32Array(run.pathCount + 2);
  for (let n = 0; n < path.length; n++) starts[start[path[n]] + 2]++;
  for (let n = 1; n < starts.length; n++) starts[n] += starts[n - 1];
  const order = new Uint32Array(path.length);
  for (let n = 0; n < path.length; n++) order[starts[start[path[n]] + 1]++] = n;
  return { starts, order };
});

/** For each activity, the group's total in each bin. */
function sumBins({ run, outermost }: PathGroup, moments: Moments, { ranks }: Slice) {
  const { start, end } = depthFirst(run);
  const { starts, order } = inOrder(moments, run);
  const { edgesS, bin, binCount, activity, first, count, value } = moments;
  // A moment may cover many bins, so only the steps of the rate at its two ends are noted.
  const steps: (Float64Array | undefined)[] = [];
  for (const path of outermost)
    for (let at = starts[start[path]], last = starts[end[path]]; at < last; at++) {
      const n = order[at];
      const amount = value[n] * ranks.share(first[n], count[n]);
      if (amount === 0) continue;
      const after = bin[n] + binCount[n];
      const rate = amount / (edgesS[after] - edgesS[bin[n]]);
      const ofActivity = (steps[activity[n]] ??= new Float64Array(edgesS.length));
      ofActivity[bin[n]] += rate;
      ofActivity[after] -= rate;
    }
  return steps.map((ofActivity) => {
    let rate = 0;
    return ofActivity?.slice(0, -1).map((step, n) => (rate += step) * (edgesS[n + 1] - edgesS[n]));
  });
}

/** Spreads bins over equal columns. `edges` are in columns. */
function resampled(bins: Float64Array, edges: Float64Array): Float64Array {
  const columns = new Float64Array(COLUMNS);
  bins.forEach((amount, bin) => {
    const [from, to] = [edges[bin], edges[bin + 1]];
    for (let x = Math.floor(from); amount && to > from && x < Math.min(to, COLUMNS); x++)
      columns[x] += (amount * (Math.min(to, x + 1) - Math.max(from, x))) / (to - from);
  });
  return columns;
}

/** One outline for each activity. They lie on one another, and the highest fills the chart. */
function outlines(layers: (Float64Array | undefined)[]): string[] {
  const heights = new Float64Array(COLUMNS);
  for (const layer of layers) layer?.forEach((amount, x) => (heights[x] += amount));
  const scale = HEIGHT / (Math.max(...heights) || 1);
  heights.fill(HEIGHT);
  return Array.from(layers, (layer = new Float64Array()) =>
    layer.reduce((outline, amount, x) => {
      heights[x] -= amount * scale;
      return amount * scale > LEAST_HEIGHT
        ? `${outline}M${x} ${heights[x]}h1v${amount * scale}h-1z`
        : outline;
    }, ""),
  );
}

interface Props {
  group: PathGroup;
  moments: Moments;
  slice: Slice;
}

/** It covers the whole run. A selected span is shaded. */
export function When({ group, moments, slice }: Props): JSX.Element {
  const { edgesS } = moments;
  const xOf = (atS: number) =>
    (COLUMNS * (atS - edgesS[0])) / (edgesS[edgesS.length - 1] - edgesS[0] || 1);
  const shapes = useMemo(() => {
    const edges = edgesS.map(xOf);
    return outlines(sumBins(group, moments, slice).map((bins) => bins && resampled(bins, edges)));
  }, [group, moments, slice]);
  const { span } = slice.selection;
  return (
    <svg class="source-when" viewBox={`0 0 ${COLUMNS} ${HEIGHT}`} preserveAspectRatio="none">
      {span && <rect x={xOf(span.fromS)} width={xOf(span.toS) - xOf(span.fromS)} height={HEIGHT} />}
      {group.run.data.run.activities.map(
        ({ key }, n) => shapes[n] && <path key={key} class={key} d={shapes[n]} />,
      )}
    </svg>
  );
}

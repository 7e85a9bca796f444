// A small chart of when some call paths ran.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Moments } from "../../model/data";
import { depthFirst, remembered, type PathGroup } from "../../model/path-group";
import type { Run } from "../../model/run";
import type { Slice } from "../../model/slice";

const COLUMNS = 40;
const HEIGHT = 14;

/** The cells with their paths depth first, so that all under a path lie together. */
const cellsInOrder = remembered((moments: Moments, run: Run) => {
  const { start } = depthFirst(run);
  const { path } = moments;
  const starts = new Uint32Array(run.pathCount + 2);
  for (let n = 0; n < path.length; n++) starts[start[path[n]] + 2]++;
  for (let n = 1; n < starts.length; n++) starts[n] += starts[n - 1];
  const places = new Uint32Array(path.length);
  const slots = new Uint32Array(path.length);
  for (let n = 0; n < path.length; n++) {
    places[n] = starts[start[path[n]] + 1]++;
    slots[places[n]] = moments.activity[n] * moments.edgesS.length + moments.bin[n];
  }
  return { starts, places, slots };
});

/** For each selection, in the same order: how much of each cell is of the selected ranks. */
const amountsInOrder = remembered(({ run, ranks }: Slice) =>
  remembered((moments: Moments) => {
    const { places } = cellsInOrder(moments, run);
    const { value, first, count } = moments;
    const amounts = new Float32Array(value.length);
    for (let n = 0; n < value.length; n++)
      amounts[places[n]] = value[n] * ranks.share(first[n], count[n]);
    return amounts;
  }),
);

/** For each activity of the tally, the group's total in each bin. */
function sumBins({ run, tally, outermost }: PathGroup, moments: Moments, slice: Slice) {
  const { start, end } = depthFirst(run);
  const { starts, slots } = cellsInOrder(moments, run);
  const amounts = amountsInOrder(slice)(moments);
  const size = moments.edgesS.length;
  const sums = new Float64Array(run.data.run.activities.length * size);
  for (const path of outermost)
    for (let at = starts[start[path]], last = starts[end[path]]; at < last; at++)
      sums[slots[at]] += amounts[at];
  return tally.selfByActivity.map((has, n) => has && sums.subarray(n * size, (n + 1) * size - 1));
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
      return amount ? `${outline}M${x} ${heights[x]}h1v${amount * scale}h-1z` : outline;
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

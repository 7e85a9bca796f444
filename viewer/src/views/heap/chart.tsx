import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { format } from "../../model/format";
import { edgeAt, levelAt, type HeapPart, type History } from "../../model/heap";
import { Figure } from "../../parts/figure";
import { SpanPicker } from "../../parts/span-picker";
import { Plot, type Layer } from "../time/plot";
import type { ViewProps } from "../view";

/** The same as in the report's chart. */
const LINE_COLOURS = ["compute", "mpi", "io", "sync", "sleep", "cpu_wait"];

const LEAST_BRIEF_RISE = 1.01;

export interface HeapProps extends ViewProps {
  part: HeapPart;
  history: History;
}

interface Band extends Layer {
  title: string;
}

export function lineColours({ lines }: History): Map<number, string> {
  const largest = [...lines.keys()].slice(0, LINE_COLOURS.length);
  return new Map(largest.map((line, n) => [line, LINE_COLOURS[n]]));
}

/** From the bottom up. Those of several ranks' brief peaks need not coincide, so they have no sum. */
function bandsOf({ part, history, slice }: HeapProps): Band[] {
  const { bytes, highest, mapped, resident, lines } = history;
  const area = (title: string, colour: string, values: Float64Array): Band => ({
    title,
    colour,
    values,
    kind: "area",
  });
  const named = [...lineColours(history)].map(([line, colour]) =>
    area(part.lineNames[line], colour, lines.get(line) ?? bytes),
  );
  const rest = bytes.map((all, n) =>
    Math.max(
      0,
      named.reduce((left, { values }) => left - values[n], all),
    ),
  );
  // A step's highest level may be only the one that it began with, which is no peak.
  const brief = highest.map((most, n) =>
    slice.ranks.count === 1 && most > LEAST_BRIEF_RISE * (bytes[n - 1] || 0) ? most - bytes[n] : 0,
  );
  const bands: Band[] = [
    ...named,
    area(named.length ? "Other lines" : "Heap", "other", rest),
    area("Mapped", "gpu", mapped),
    area("Brief peaks", "t0", brief),
    { title: "Resident", colour: "ink", values: resident, kind: "line" },
  ];
  return bands.filter(({ values }) => values.some((value) => value > 0));
}

function stack(bands: Band[], heap: Float64Array): Layer[] {
  let top: Float64Array = heap.map((bytes) => 0 * bytes);
  const areas = bands
    .filter(({ kind }) => kind === "area")
    .map((band) => ({
      ...band,
      values: (top = top.map((below, n) => below + (band.values[n] || 0))),
    }));
  return [...areas.reverse(), ...bands.filter(({ kind }) => kind === "line")];
}

function Peak({ run, part, history: { peakRank } }: HeapProps): JSX.Element {
  const { fromS, toS } = run.data.run;
  const share = (part.peakS[peakRank] - fromS) / (toS - fromS);
  if (!(share >= 0 && share <= 1)) return <></>;
  return (
    <div class="heap-peak" data-side={share > 0.6 ? "left" : "right"} style={{ "--at": share }}>
      <span>
        {run.rankCount > 1 ? `Highest peak, on rank ${run.data.threads.ranks[peakRank]}` : "Peak"}:{" "}
        <Figure amount={part.peakBytes[peakRank]} unit="bytes" /> at{" "}
        <Figure amount={part.peakS[peakRank]} unit="seconds" />
      </span>
    </div>
  );
}

/** Its key has the figures under the pointer, or at the span's end, or where the heap is largest. */
export function Chart(props: HeapProps): JSX.Element {
  const { run, slice, part, history } = props;
  const [cursorS, setCursorS] = useState<number>();
  const bands = useMemo(() => bandsOf(props), [history]);
  const isAlone = props.place.heap === "alone";
  const layers = useMemo(
    () => stack(bands, history.bytes).filter(({ kind }) => kind === "area" || !isAlone),
    [bands, isAlone],
  );
  const { span } = slice.selection;
  const largest = history.bytes.reduce(
    (best, bytes, n, all) => (bytes > (all[best] || 0) ? n : best),
    0,
  );
  const pointed = part.edgesS.findIndex((atS) => atS > (cursorS ?? Infinity));
  const edge = pointed > 0 ? pointed : span ? edgeAt(part, span.toS) : largest + 1;
  const ranks = slice.ranks.count;
  return (
    <div class="heap-chart">
      <SpanPicker
        {...props}
        class="heap-picker"
        label="Heap over time"
        cursorS={cursorS}
        point={setCursorS}
      >
        <Plot
          run={run}
          edgesS={part.edgesS}
          layers={layers}
          unit="bytes"
          label="The heap by line, and resident memory"
          height={220}
          hasTimes
        />
        <Peak {...props} />
      </SpanPicker>
      <div class="heap-key">
        <b>
          Heap{ranks > 1 && ` of ${ranks} ranks together`} at {format(part.edgesS[edge], "seconds")}
        </b>
        <b data-band="Heap">
          <Figure amount={levelAt(history.bytes, edge)} unit="bytes" />
        </b>
        {bands.toReversed().map(({ title, colour, kind, values }) => [
          <span key="title" title={title}>
            <i class={`heap-swatch heap-${kind}`} style={{ background: `var(--${colour})` }} />
            {title}
          </span>,
          <span key="figure" data-band={title}>
            <Figure amount={levelAt(values, edge)} unit="bytes" />
          </span>,
        ])}
      </div>
    </div>
  );
}

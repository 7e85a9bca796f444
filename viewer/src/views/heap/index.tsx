import "./heap.css";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Metric } from "../../model/data";
import { historyOf, type HeapPart } from "../../model/heap";
import { Caveat, Choices, DetailCommand, TallyCaveats, Toolbar } from "../../parts/controls";
import { Flame } from "../../parts/flame";
import type { View, ViewProps } from "../view";
import { Chart, type HeapProps } from "./chart";
import { Lines, SHORT_TITLES } from "./lines";

function OverTime(props: HeapProps): JSX.Element {
  const { run, slice, place, go, part, history } = props;
  if (!history.bytes.some((bytes) => bytes >= 0))
    return run.data.run.tool === "massif" ? (
      <Caveat>
        Massif did not count time in seconds, so its snapshots are listed in the report. For a chart
        here, run it with <code>--time-unit=ms</code>.
      </Caveat>
    ) : (
      <Caveat>The heap over time was not recorded for this selection.</Caveat>
    );
  return (
    <>
      <Toolbar>
        <h3>Over time</h3>
        {history.resident.some(Boolean) && (
          <Choices
            label="Scale"
            choices={[
              ["", "With resident memory"],
              ["alone", "Heap alone"],
            ]}
            chosen={place.heap === "alone" ? "alone" : ""}
            choose={(heap) => go({ heap })}
          />
        )}
        <span class="grid-faint">Drag over the chart to see which lines grew in a span.</span>
      </Toolbar>
      {part.isEstimate && <Caveat>All figures of the heap are estimates from a sample.</Caveat>}
      {history.isCoarse && (
        <Caveat>
          To keep the page small, levels over time are means over more ranks than are selected. For
          full detail: <DetailCommand run={run} slice={slice} />
        </Caveat>
      )}
      <Chart {...props} />
    </>
  );
}

function Stacks(props: ViewProps & { metric: Metric }): JSX.Element {
  const { run, slice, go, metric } = props;
  const tally = slice.tally(metric);
  return (
    <section class="heap-stacks">
      <Toolbar>
        <h3>Call paths</h3>
        <Choices
          label="Metric"
          choices={run.data.metrics.map(({ key, title }) => [key, SHORT_TITLES[key] ?? title])}
          chosen={metric.key}
          choose={(key) => go({ metric: key, lines: "" })}
        />
        <span class="grid-faint">{metric.meaning}</span>
      </Toolbar>
      <TallyCaveats {...props} tally={tally} />
      <Flame {...props} tally={tally} />
    </section>
  );
}

function Heap(props: ViewProps & { part: HeapPart }): JSX.Element {
  const { run, slice, place, part } = props;
  const history = useMemo(() => historyOf(part, slice), [part, slice]);
  // The peak is one process's, which the selected ranks may not have.
  const key = place.metric ?? (slice.selection.ranks ? "rank_peaks" : "peak");
  const metric = run.data.metrics.length ? run.metric(key) : undefined;
  return (
    <>
      <OverTime {...props} history={history} />
      <Lines {...props} history={history} metricKey={metric?.key} />
      {metric && <Stacks {...props} metric={metric} />}
    </>
  );
}

export const heapView: View = {
  key: "heap",
  title: "Heap",
  suits: (run) => !!run.data.heap,
  Component: (props) => props.run.data.heap && <Heap {...props} part={props.run.data.heap} />,
};

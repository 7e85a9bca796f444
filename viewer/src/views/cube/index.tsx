import "./cube.css";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { CallNode, hotPath } from "../../model/call-tree";
import type { Metric } from "../../model/data";
import { format } from "../../model/format";
import { totalOf } from "../../model/spread";
import { Choices, TallyCaveats, Toolbar } from "../../parts/controls";
import { Table, type Column } from "../../parts/table";
import { Amount, FunctionName } from "../../parts/table-cells";
import { TreeTable } from "../../parts/table-tree";
import { amountColumn, barColumn, hasMetrics, Intro, Links, longestFigureOf } from "../code/common";
import type { View, ViewProps } from "../view";
import { System } from "./system";

/** A heap's first metric is of one process alone, and so has no spread. */
function metricOf(run: ViewProps["run"], place: ViewProps["place"]): Metric {
  return run.metric(place.metric ?? (run.rankCount > 1 ? "rank_peaks" : undefined));
}

function Metrics({ run, slice, place, go }: ViewProps): JSX.Element {
  const { metrics, run: about } = run.data;
  const totals = useMemo(() => new Map(metrics.map((one) => [one, totalOf(slice, one)])), [slice]);
  const chosen = metricOf(run, place);
  const isOfWholeRun = ({ moments }: Metric): boolean => !!slice.selection.span && !moments;
  const figures = [...totals].map(([{ unit }, total]) => format(total, unit));
  const columns: Column<Metric>[] = [
    {
      key: "name",
      title: "Metric",
      width: "minmax(0, 1fr)",
      cell: (metric) => (
        <span title={`${metric.title}: ${metric.meaning}`}>
          {metric.onlyActivity !== undefined && (
            <i class={`cube-swatch ${about.activities[metric.onlyActivity].key}`} />
          )}
          {isOfWholeRun(metric) && "* "}
          {metric.title}
        </span>
      ),
    },
    {
      key: "total",
      title: "Total",
      cell: (metric) => <Amount amount={totals.get(metric) ?? NaN} unit={metric.unit} />,
    },
  ];
  return (
    <section>
      <h3>What</h3>
      <Table
        label="Metrics"
        longestFigure={figures.sort((a, b) => b.length - a.length)[0]}
        rows={metrics}
        columns={columns}
        chosen={metrics.indexOf(chosen)}
        choose={({ key }, isPassing) => go({ metric: key }, isPassing)}
      />
      <Intro>
        <b>{chosen.title}</b>
        <br />
        {chosen.meaning}
      </Intro>
      {metrics.some(isOfWholeRun) && <Intro>* Of the whole run, and not of the span.</Intro>}
    </section>
  );
}

function CubeView(props: ViewProps): JSX.Element {
  const { run, slice, place, go } = props;
  const tally = slice.tally(metricOf(run, place));
  const of = place.cube === "self" ? "self" : "total";
  const roots = useMemo(() => [CallNode.root(run, tally)], [run, tally]);
  const hot = useMemo(() => new Set(hotPath(roots[0])), [roots]);
  const node = useMemo(() => roots[0].find(place), [roots, place.path]);
  const name: Column<CallNode> = {
    key: "name",
    title: "Call path",
    width: "minmax(220px, 1fr)",
    cell: (one) => (one.parent ? <FunctionName run={run} path={one.frame} /> : "All code"),
  };
  return (
    <>
      <Toolbar>
        <Choices
          label="Amounts"
          choices={[
            ["total", "Total, with callees"],
            ["self", "Self"],
          ]}
          chosen={of}
          choose={(cube) => go({ cube: cube === "self" ? cube : "" })}
        />
        <span class="cube-hint">
          Choose a metric, then a call path, to see how it is spread over the job.
        </span>
        {node.parent && (
          <span class="code-end">
            <Links {...props} path={node.frame} />
          </span>
        )}
      </Toolbar>
      <TallyCaveats {...props} tally={tally} />
      <div class="cube">
        <Metrics {...props} />
        <section class="cube-calls">
          <h3>In which code</h3>
          <TreeTable<CallNode>
            key={tally.metric.key}
            label="Call tree"
            longestFigure={longestFigureOf(tally)}
            roots={roots}
            childrenOf={({ children }) => children}
            keyOf={({ key }) => key}
            isOpenAtFirst={(one) => hot.has(one)}
            columns={[name, amountColumn(of), barColumn(of, "minmax(100px, 24%)")]}
            trail={node.trail}
            choose={(one, isPassing) => go(one.place, isPassing)}
          />
        </section>
        <System {...props} node={node} of={of} />
      </div>
    </>
  );
}

export const cubeView: View = {
  key: "cube",
  title: "Cube",
  suits: hasMetrics,
  Component: CubeView,
};

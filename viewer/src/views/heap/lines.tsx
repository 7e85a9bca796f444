import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Unit } from "../../model/data";
import { format } from "../../model/format";
import { edgeAt, levelAt, sumByLine } from "../../model/heap";
import { Caveat } from "../../parts/controls";
import { sortRows, Table, type Column } from "../../parts/table";
import { Amount } from "../../parts/table-cells";
import { Links, pathPlace } from "../code/common";
import { lineColours, type HeapProps } from "./chart";

/** The metrics of the heap itself, with titles that fit over a column or on a button. */
export const SHORT_TITLES: Record<string, string | undefined> = {
  peak: "At the peak",
  rank_peaks: "Ranks' peaks",
  allocations: "Allocations",
  allocated: "Allocated",
  temporary: "Temporary",
  unfreed: "Not freed",
};

interface Figures extends Column<number> {
  order(line: number): number;
}

function figures(
  key: string,
  title: string,
  unit: Unit,
  meaning: string,
  order: Figures["order"],
): Figures {
  return {
    key,
    title,
    meaning,
    order,
    cell: (line) => <Amount amount={order(line)} unit={unit} />,
  };
}

function spanColumns({ part, history, slice }: HeapProps): Figures[] {
  const { span } = slice.selection;
  if (!span || !history.lines.size) return [];
  const [from, to] = [edgeAt(part, span.fromS), edgeAt(part, span.toS)];
  const [start, end] = [from, to].map((edge) => format(part.edgesS[edge], "seconds"));
  const held = (line: number, edge: number): number => {
    const levels = history.lines.get(line);
    return levels ? levelAt(levels, edge) : NaN;
  };
  const growth = (line: number) => (to > from ? held(line, to) - held(line, from) : NaN);
  return [
    figures("before", `At ${start}`, "bytes", "Held as the span begins.", (line) =>
      held(line, from),
    ),
    figures("held", `At ${end}`, "bytes", "Held as the span ends.", (line) => held(line, to)),
    figures("growth", "Growth", "bytes", `From ${start} to ${end}.`, growth),
  ];
}

function metricColumns({ run, part, slice }: HeapProps): Figures[] {
  return run.data.metrics.flatMap((metric) => {
    const title = SHORT_TITLES[metric.key];
    const tally = title && slice.tally(metric);
    if (!tally || !tally.total[0]) return [];
    const sums = sumByLine(part, tally);
    return figures(metric.key, title, metric.unit, metric.meaning, (line) => sums[line]);
  });
}

/** The lines that allocate. Choosing one zooms the flame graph to where it has most. */
export function Lines(props: HeapProps & { metricKey?: string }): JSX.Element {
  const { run, slice, place, go, part, history, metricKey } = props;
  const inSpan = useMemo(() => spanColumns(props), [history, slice]);
  const amounts = useMemo(() => [...inSpan, ...metricColumns(props)], [inSpan]);
  const has = (sort = "") => amounts.some(({ key }) => key === sort.replace(/^-/, ""));
  const sort = [place.lines, "growth", metricKey].find(has) ?? amounts[0]?.key ?? "";
  const rows = useMemo(() => {
    const used = [...part.lineNames.keys()].filter((line) =>
      amounts.some(({ order }) => order(line)),
    );
    return sortRows(used, amounts, sort);
  }, [amounts, sort]);
  const colours = lineColours(history);
  const name: Column<number> = {
    key: "name",
    title: "Line, or else function",
    width: "minmax(180px, 1fr)",
    cell: (line) => (
      <span class="grid-name" title={part.lineNames[line]}>
        <i class="heap-swatch" style={{ background: `var(--${colours.get(line) ?? "other"})` }} />
        {part.lineNames[line]}
      </span>
    ),
  };

  function heaviestPath(line: number): number {
    const self = metricKey ? slice.tally(run.metric(metricKey)).self : [];
    const sites = part.sitePath.filter((_, site) => part.siteLine[site] === line);
    return sites.reduce(
      (best, path) => (self[path] > self[best] ? path : best),
      sites[0] ?? part.linePath[line],
    );
  }

  const path = run.pathOf(place.path);
  const chosen = path
    ? (part.siteLine[part.sitePath.indexOf(path)] ?? part.linePath.indexOf(path))
    : -1;
  return (
    <section class="heap-lines">
      <div class="toolbar">
        <h3>Lines that allocate</h3>
        {path > 0 && metricKey && <Links {...props} path={path} />}
      </div>
      {inSpan.length > 0 && (
        <Caveat>
          The first three columns are of the instants nearest to the span's ends, and the others of
          the whole run. Only each rank's largest lines, and those that grow, are followed over
          time.
        </Caveat>
      )}
      <Table
        label="Lines that allocate"
        longestFigure="100,000,000"
        rows={rows}
        columns={[name, ...amounts]}
        sort={sort}
        setSort={(lines) => go({ lines }, true)}
        chosen={rows.indexOf(chosen)}
        choose={(line, isPassing) => go(pathPlace(heaviestPath(line)), isPassing)}
      />
    </section>
  );
}

// What the views of code share.
import "./code.css";
import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { IS_START_UP } from "../../model/data";
import { format } from "../../model/format";
import { depthFirst, groupPaths, type PathGroup } from "../../model/path-group";
import type { Run } from "../../model/run";
import type { Tally } from "../../model/slice";
import { Choices } from "../../parts/controls";
import { Table, type Column } from "../../parts/table";
import { Amount, FunctionName, SplitBar, SplitLegend } from "../../parts/table-cells";
import type { ViewProps } from "../view";
import { hasLines } from "./lines";

export const hasMetrics = (run: Run): boolean => run.data.metrics.length > 0;
export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const pathPlace = (path: number) => ({ path: String(path), up: "" });

export const longestFigureOf = ({ total, metric }: Tally): string => format(total[0], metric.unit);

export function Intro({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="code-intro">{children}</p>;
}

/** Edits the place's `find`. */
export function Filter({ label, place, go }: ViewProps & { label: string }): JSX.Element {
  return (
    <input
      type="search"
      class="code-filter"
      aria-label={label}
      placeholder={label}
      value={place.find ?? ""}
      onInput={(event) => go({ find: event.currentTarget.value }, true)}
    />
  );
}

/** Several times as quick as `reduce`. */
function sumOfAll(amounts: Float64Array = new Float64Array()): number {
  let sum = 0;
  for (let n = 0; n < amounts.length; n++) sum += amounts[n];
  return sum;
}

/** Edits the place's `name`, which is empty for top-down and else the key of `other`. */
export function Direction(props: ViewProps & { name: string; other: [string, string] }) {
  const { place, go, name, other } = props;
  return (
    <Choices
      label="Direction"
      choices={[["", "Top-down"], other]}
      chosen={place[name] === other[0] ? other[0] : ""}
      choose={(key) => go({ [name]: key, up: "" })}
    />
  );
}

export function WholeLegend({ run, tally }: { run: Run; tally: Tally }): JSX.Element {
  const split = useMemo(() => Array.from(tally.selfByActivity, sumOfAll), [tally]);
  return (
    <span class="code-end">
      <SplitLegend run={run} split={split} unit={tally.metric.unit} />
    </span>
  );
}

/** Buttons that show a path in the other views of code. */
export function Links({ run, place, go, path }: ViewProps & { path: number }): JSX.Element {
  const views = [
    ...(hasLines(run) && run.data.paths.linePath[path] ? [["source", "Source"]] : []),
    ["flame", "Flame graph"],
    ["tree", "Call tree"],
    ["functions", "Functions"],
  ].filter(([view]) => view !== place.view);
  return (
    <span class="code-links" role="group" aria-label="Show it in">
      {views.map(([view, title]) => (
        <button key={view} onClick={() => go({ ...pathPlace(path), view, find: "" })}>
          {title} →
        </button>
      ))}
    </span>
  );
}

const MEANINGS = {
  self: "In the code itself, without what it calls.",
  total: "With all that it calls. A recursive call counts once.",
};

export function amountColumn(of: "self" | "total"): Column<PathGroup> {
  return {
    key: of,
    title: of === "self" ? "Self" : "Total",
    meaning: MEANINGS[of],
    cell: (group) => <Amount amount={group[of]} unit={group.tally.metric.unit} />,
    order: (group) => group[of],
  };
}

export function barColumn(of: "self" | "total", width = "minmax(130px, 20%)"): Column<PathGroup> {
  return {
    key: `${of}-share`,
    title: `Share (${of})`,
    meaning: "Of the whole selection.",
    width,
    cell: (group) => (
      <SplitBar
        run={group.run}
        split={group.split(of)}
        whole={group.tally.total[0]}
        unit={group.tally.metric.unit}
      />
    ),
  };
}

interface Neighbour {
  /** The caller or the callee. */
  path: number;
  amount: number;
}

/** The calls that lead into a group, by function or by line, and those that lead out of it. */
function neighboursOf(group: PathGroup, isByLine: boolean) {
  const { run, tally } = group;
  const { parent, function: functionOf, line, flags } = run.data.paths;
  const { start } = depthFirst(run);
  const functionCount = run.data.paths.functionNames.length;
  const callerKey = (caller: number): number | undefined =>
    caller && !(flags[caller] & IS_START_UP)
      ? functionOf[caller] + (isByLine ? line[caller] * functionCount : 0)
      : undefined;
  const called = group.paths.flatMap((path) => [...run.callees(path)]);
  called.sort((a, b) => start[a] - start[b]);
  const list = (groups: Map<number, PathGroup>, isUp: boolean): Neighbour[] =>
    [...groups.values()]
      .map((one) => ({ path: isUp ? parent[one.heaviest()] : one.heaviest(), amount: one.total }))
      .sort((a, b) => b.amount - a.amount);
  return {
    callers: list(
      groupPaths(run, tally, group.paths, (path) => callerKey(parent[path])),
      true,
    ),
    callees: list(
      groupPaths(run, tally, called, (path) => functionOf[path]),
      false,
    ),
  };
}

interface NeighbourProps extends ViewProps {
  title: string;
  rows: Neighbour[];
  tally: Tally;
  showsLines: boolean;
}

function NeighbourTable({ run, go, title, rows, tally, showsLines }: NeighbourProps): JSX.Element {
  const [cursor, setCursor] = useState<Neighbour>();
  const follow = ({ path }: Neighbour): void => go(pathPlace(path));
  const columns: Column<Neighbour>[] = [
    {
      key: "name",
      title,
      width: "minmax(0, 1fr)",
      cell: ({ path }) => [
        <FunctionName key="name" run={run} path={path} />,
        showsLines && <span class="code-place">{run.lineOf(path)}</span>,
      ],
    },
    {
      key: "total",
      title: "Total",
      meaning: "What lies under these calls.",
      cell: ({ amount }) => <Amount amount={amount} unit={tally.metric.unit} />,
    },
  ];
  return (
    <Table
      label={title}
      longestFigure={longestFigureOf(tally)}
      rows={rows}
      columns={columns}
      chosen={cursor ? rows.indexOf(cursor) : -1}
      choose={(row, isPassing) => (isPassing ? setCursor(row) : follow(row))}
      enter={follow}
      empty="None was seen."
    />
  );
}

/** A function's or a line's split, its callers and its callees. A click goes to one of those. */
export function Details(props: ViewProps & { group: PathGroup; isLine?: boolean }): JSX.Element {
  const { run, group, isLine = false } = props;
  const { tally } = group;
  const { callers, callees } = useMemo(() => neighboursOf(group, isLine), [group, isLine]);
  const shared = { ...props, tally };
  return (
    <>
      <SplitLegend run={run} split={group.split("total")} unit={tally.metric.unit} />
      <Links {...props} path={group.heaviest(isLine ? "total" : "self")} />
      <NeighbourTable {...shared} title="Called by" rows={callers} showsLines={isLine} />
      <NeighbourTable {...shared} title="Calls" rows={callees} showsLines={false} />
    </>
  );
}

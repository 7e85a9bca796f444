import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { findFunctions, groupByFunction, type PathGroup } from "../../model/path-group";
import type { Run } from "../../model/run";
import { MetricChooser, TallyCaveats, Toolbar } from "../../parts/controls";
import { sortRows, Table, type Column } from "../../parts/table";
import { FunctionName } from "../../parts/table-cells";
import type { View, ViewProps } from "../view";
import {
  amountColumn,
  barColumn,
  longestFigureOf,
  baseName,
  Details,
  Filter,
  hasMetrics,
  Intro,
  pathPlace,
  WholeLegend,
} from "./common";

function columnsOf(run: Run): Column<PathGroup>[] {
  const { function: functionOf, functionModule, modules } = run.data.paths;
  const moduleOf = ({ paths }: PathGroup): string => modules[functionModule[functionOf[paths[0]]]];
  return [
    {
      key: "name",
      title: "Function",
      width: "minmax(160px, 1fr)",
      cell: ({ paths }) => <FunctionName run={run} path={paths[0]} />,
      order: ({ paths }) => run.shortName(functionOf[paths[0]]).toLowerCase(),
    },
    {
      key: "module",
      title: "Module",
      width: "minmax(70px, 15%)",
      cell: (group) => (
        <span class="grid-faint" title={moduleOf(group)}>
          {baseName(moduleOf(group))}
        </span>
      ),
      order: (group) => baseName(moduleOf(group)).toLowerCase(),
    },
    amountColumn("self"),
    amountColumn("total"),
    barColumn("self"),
  ];
}

function FunctionsView(props: ViewProps): JSX.Element {
  const { run, slice, place, go } = props;
  const tally = slice.tally(run.metric(place.metric));
  const functionOf = run.data.paths.function;
  const columns = useMemo(() => columnsOf(run), [run]);
  const sort = place.functions ?? "self";
  const groups = useMemo(() => groupByFunction(run, tally), [run, tally]);
  const rows = useMemo(() => {
    const matches = findFunctions(run, place.find);
    const all = [...groups.values()];
    const kept = matches ? all.filter(({ paths }) => matches[functionOf[paths[0]]]) : all;
    return sortRows(kept, columns, sort, ({ total }) => total);
  }, [groups, place.find, sort]);
  const path = run.pathOf(place.path);
  const chosen = (path && groups.get(functionOf[path])) || rows.at(0);
  return (
    <>
      <Toolbar>
        <MetricChooser {...props} />
        <Filter {...props} label="Filter functions" />
        <WholeLegend run={run} tally={tally} />
      </Toolbar>
      <TallyCaveats {...props} tally={tally} />
      <div class="code-beside">
        <Table
          label="Functions"
          longestFigure={longestFigureOf(tally)}
          rows={rows}
          columns={columns}
          sort={sort}
          setSort={(functions) => go({ functions }, true)}
          chosen={chosen ? rows.indexOf(chosen) : -1}
          choose={(group, isPassing) => go(pathPlace(group.heaviest("self")), isPassing)}
          enter={(group) => go({ ...pathPlace(group.heaviest("self")), view: "source" })}
          empty={place.find ? "No match in this selection." : undefined}
        />
        {chosen && (
          <aside class="code-panel" aria-label="The chosen function">
            <h3>{run.fullName(functionOf[chosen.paths[0]])}</h3>
            <Details {...props} group={chosen} />
          </aside>
        )}
      </div>
      <Intro>
        Self leaves out what a function calls, and total includes it. Both are summed over the
        selected ranks and threads. Click a heading to sort, and a row for its callers and callees.
      </Intro>
    </>
  );
}

export const functionsView: View = {
  key: "functions",
  title: "Functions",
  suits: hasMetrics,
  Component: FunctionsView,
};

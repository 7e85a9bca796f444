import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { CallNode, hotPath } from "../../model/call-tree";
import { amountsThrough, findFunctions } from "../../model/path-group";
import { MetricChooser, TallyCaveats, Toolbar } from "../../parts/controls";
import type { Column } from "../../parts/table";
import { FunctionName } from "../../parts/table-cells";
import { TreeTable } from "../../parts/table-tree";
import type { View, ViewProps } from "../view";
import {
  amountColumn,
  barColumn,
  longestFigureOf,
  Direction,
  Filter,
  hasMetrics,
  Intro,
  Links,
  WholeLegend,
} from "./common";
import { hasLines } from "./lines";

/** A filter opens the way to the matches that have this much of all matches' amount. */
const LEAST_OPENED_SHARE = 0.005;

/** Which nodes a filter keeps, and which are open at first. */
function outlineOf(root: CallNode, matches?: boolean[]) {
  if (matches && !root.isInverted) {
    const through = amountsThrough(root.run, root.tally, matches);
    const matched = ({ paths }: CallNode) => paths.reduce((sum, path) => sum + through[path], 0);
    const childrenOf = (node: CallNode) => node.children.filter((child) => matched(child) > 0);
    return {
      roots: childrenOf(root),
      childrenOf,
      isOpenAtFirst: (node: CallNode) =>
        matched(node) >= LEAST_OPENED_SHARE * through[0] &&
        !node.trail.some(({ parent, fn }) => parent && matches[fn]),
    };
  }
  const roots = root.children.filter(({ fn }) => matches?.[fn] ?? true);
  const hot = new Set(roots.length ? hotPath(roots[0]) : []);
  return {
    roots,
    childrenOf: (node: CallNode) => node.children,
    isOpenAtFirst: (node: CallNode) => hot.has(node),
  };
}

function columnsOf({ run, isInverted }: CallNode): Column<CallNode>[] {
  /** The line in the caller, which is the row above in one tree and this row in the other. */
  const callOf = (node: CallNode): number =>
    isInverted ? (node.depth > 1 ? node.frame : 0) : run.data.paths.parent[node.frame];
  return [
    {
      key: "name",
      title: isInverted ? "Function, and its callers" : "Function, and what it calls",
      width: "minmax(300px, 1fr)",
      cell: (node) => <FunctionName run={run} path={node.frame} />,
    },
    {
      key: "call",
      title: "Line of the call",
      meaning: "Of several, the one with the largest amount.",
      width: "minmax(100px, 15%)",
      cell: (node) => <span class="grid-faint">{run.lineOf(callOf(node))}</span>,
    },
    amountColumn("self"),
    amountColumn("total"),
    barColumn(isInverted ? "self" : "total"),
  ];
}

function TreeView(props: ViewProps): JSX.Element {
  const { run, slice, place, go } = props;
  const tally = slice.tally(run.metric(place.metric));
  const isInverted = place.tree === "bottom-up";
  const root = useMemo(() => CallNode.root(run, tally, isInverted), [run, tally, isInverted]);
  const outline = useMemo(
    () => outlineOf(root, findFunctions(run, place.find)),
    [root, place.find],
  );
  const chosen = useMemo(() => root.find(place), [root, place.path, place.up]);
  return (
    <>
      <Toolbar>
        <MetricChooser {...props} />
        <Direction {...props} name="tree" other={["bottom-up", "Bottom-up"]} />
        <Filter {...props} label="Filter functions" />
        {chosen.parent && <Links {...props} path={chosen.frame} />}
        <WholeLegend run={run} tally={tally} />
      </Toolbar>
      <TallyCaveats {...props} tally={tally} />
      <TreeTable
        key={`${isInverted} ${tally.metric.key} ${place.find}`}
        label="Call tree"
        longestFigure={longestFigureOf(tally)}
        {...outline}
        keyOf={({ key }) => key}
        columns={columnsOf(root).filter(({ key }) => key !== "call" || hasLines(run))}
        trail={chosen.trail.slice(1)}
        choose={(node, isPassing) => go(node.place, isPassing)}
        empty={place.find ? "No match in this selection." : undefined}
      />
      <Intro>
        {isInverted
          ? "Under each function are its callers, with the part of its amounts that each led to."
          : "Under each function is what it calls. Self leaves that out, and total includes it."}{" "}
        The arrow keys move, open and close; * opens the heaviest path below.
      </Intro>
    </>
  );
}

export const treeView: View = {
  key: "tree",
  title: "Call tree",
  suits: hasMetrics,
  Component: TreeView,
};

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Table, type Column, type TableProps } from "./table";

const INDENT = 12;
/** Deeper than this, the tree slides to the left, to keep the chosen row's name in view. */
const MOST_LEVELS = 20;

export interface TreeTableProps<Node> extends Pick<
  TableProps<Node>,
  "label" | "choose" | "enter" | "sort" | "setSort" | "empty" | "longestFigure"
> {
  /** Rows are listed again when this array is another, so memoize it. */
  roots: Node[];
  childrenOf(node: Node): Node[];
  /** Unique in the tree. What is open stays so when the nodes are made anew. */
  keyOf(node: Node): string;
  /** The first is indented. */
  columns: Column<Node>[];
  /** The chosen node after its ancestors, which are opened; or empty. */
  trail: Node[];
  /** Asked once for each key. */
  isOpenAtFirst?(node: Node, depth: number): boolean;
}

interface TreeRow<Node> {
  node: Node;
  depth: number;
  isOpen: boolean;
  parent?: TreeRow<Node>;
}

function listRows<Node>(tree: TreeTableProps<Node>, opened: Map<string, boolean>): TreeRow<Node>[] {
  const rows: TreeRow<Node>[] = [];
  const waiting: TreeRow<Node>[] = [];
  const queue = (nodes: Node[], parent?: TreeRow<Node>): void => {
    for (const node of nodes.toReversed())
      waiting.push({ node, parent, depth: parent ? parent.depth + 1 : 0, isOpen: false });
  };
  queue(tree.roots);
  for (let row; (row = waiting.pop());) {
    const key = tree.keyOf(row.node);
    row.isOpen = opened.get(key) ?? tree.isOpenAtFirst?.(row.node, row.depth) ?? false;
    opened.set(key, row.isOpen);
    rows.push(row);
    if (row.isOpen) queue(tree.childrenOf(row.node), row);
  }
  return rows;
}

/** Right and Left open and close a node, and * opens its first children all the way down. */
export function TreeTable<Node>(props: TreeTableProps<Node>): JSX.Element {
  const { roots, childrenOf, keyOf, trail, choose, enter } = props;
  const [opened] = useState(() => new Map<string, boolean>());
  const [changes, setChanges] = useState(0);
  const chosenKey = trail.length ? keyOf(trail[trail.length - 1]) : undefined;
  useMemo(() => trail.slice(0, -1).forEach((node) => opened.set(keyOf(node), true)), [chosenKey]);
  const rows = useMemo(() => listRows(props, opened), [roots, changes, chosenKey]);
  const chosen = rows.findIndex(({ node }) => keyOf(node) === chosenKey);
  const hiddenLevels = Math.max(0, trail.length - MOST_LEVELS);
  const isBranch = ({ node }: TreeRow<Node>): boolean => childrenOf(node).length > 0;

  function setOpen(node: Node, isOpen: boolean): void {
    opened.set(keyOf(node), isOpen);
    setChanges(changes + 1);
  }

  function onKey(key: string): boolean {
    const row = rows[chosen];
    if (!row) return false;
    if (key === "ArrowRight" && isBranch(row)) {
      if (row.isOpen) choose(rows[chosen + 1].node, true);
      else setOpen(row.node, true);
    } else if (key === "ArrowLeft") {
      if (row.isOpen && isBranch(row)) setOpen(row.node, false);
      else if (row.parent) choose(row.parent.node, true);
    } else if (key === "*") {
      for (let node = row.node; node !== undefined; node = childrenOf(node)[0]) setOpen(node, true);
    } else return false;
    return true;
  }

  const branch = (row: TreeRow<Node>): JSX.Element => (
    <span
      class="grid-branch"
      style={{ width: 16 + INDENT * Math.max(0, Math.min(row.depth - hiddenLevels, 32)) }}
      onClick={() => isBranch(row) && setOpen(row.node, !row.isOpen)}
      onDblClick={(event) => event.stopPropagation()}
    />
  );
  const columns = props.columns.map(({ cell, order, ...column }, n): Column<TreeRow<Node>> => ({
    ...column,
    order: order && (({ node }) => order(node)),
    cell: (row) => [n === 0 && branch(row), cell(row.node)],
  }));
  return (
    <Table
      {...props}
      role="treegrid"
      rows={rows}
      columns={columns}
      chosen={chosen}
      choose={({ node }, isPassing) => choose(node, isPassing)}
      enter={(row) => (enter ? enter(row.node) : setOpen(row.node, !row.isOpen))}
      onKey={onKey}
      rowAttributes={(row) => ({
        "aria-level": row.depth + 1,
        "aria-expanded": isBranch(row) ? row.isOpen : undefined,
      })}
    />
  );
}

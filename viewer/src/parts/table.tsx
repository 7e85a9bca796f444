import "./table.css";
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

const ROW_HEIGHT = 22;
const SPARE_ROWS = 6;

export interface Column<Row> {
  key: string;
  title: string;
  meaning?: string;
  /** A track of a CSS grid. Without one, the column is of figures and set to the right. */
  width?: string;
  cell(row: Row): ComponentChildren;
  /** What to sort by. Numbers go the largest first, and text from A. */
  order?(row: Row): number | string;
}

export interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  /** An index of `rows`, which is kept in view; or -1. */
  chosen: number;
  /** At first the chosen row is brought to the middle, even if it would be in view. */
  opensCentred?: boolean;
  /** A move by key `isPassing`. */
  choose(row: Row, isPassing: boolean): void;
  /** On Enter or a double click. */
  enter?(row: Row): void;
  /** A column's key, with "-" before it for the other way round. The caller applies sortRows. */
  sort?: string;
  setSort?(sort: string): void;
  /** Says whether it has used the key. */
  onKey?(key: string): boolean;
  rowAttributes?(row: Row): JSX.HTMLAttributes<HTMLDivElement>;
  role?: "grid" | "treegrid";
  /** The longest text that a column of figures must have room for. */
  longestFigure?: string;
  /** Shown where there are no rows. */
  empty?: string;
}

/** What was not measured comes last, either way. Among equals, the largest `thenBy` is first. */
export function sortRows<Row>(
  rows: Row[],
  columns: Column<Row>[],
  sort: string,
  thenBy: (row: Row) => number = () => 0,
): Row[] {
  const order = columns.find(({ key }) => key === sort.replace(/^-/, ""))?.order;
  if (!order) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  const keys = rows.map((row) => {
    const key = order(row);
    return typeof key === "string" ? key : Number.isNaN(key) ? Infinity : -sign * key;
  });
  const upwards = typeof keys[0] === "string" ? sign : 1;
  return rows
    .map((_, n) => n)
    .sort((a, b) =>
      keys[a] < keys[b]
        ? -upwards
        : keys[a] > keys[b]
          ? upwards
          : thenBy(rows[b]) - thenBy(rows[a]),
    )
    .map((n) => rows[n]);
}

function Heading<Row>({ column, table }: { column: Column<Row>; table: TableProps<Row> }) {
  const { key, title, meaning, order, width } = column;
  const { sort, setSort, rows } = table;
  const isSorted = sort === key || sort === `-${key}`;
  const rises = (sort === key) === (rows.length > 0 && typeof order?.(rows[0]) === "string");
  return (
    <div
      role="columnheader"
      class={width ? undefined : "grid-figure"}
      title={meaning}
      aria-sort={isSorted ? (rises ? "ascending" : "descending") : undefined}
    >
      {order && setSort ? (
        <button onClick={() => setSort(sort === key ? `-${key}` : key)}>{title}</button>
      ) : (
        title
      )}
    </div>
  );
}

/** Which rows are in view, of a box that is scrolled to keep the chosen one among them. */
function useScrolling(chosen: number, opensCentred = false) {
  const box = useRef<HTMLDivElement>(null);
  const mustCentre = useRef(opensCentred);
  const [first, setFirst] = useState(0);
  const [count, setCount] = useState(Math.ceil(innerHeight / ROW_HEIGHT));
  const follow = (): void => setFirst(Math.floor((box.current?.scrollTop ?? 0) / ROW_HEIGHT));
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ target }]) =>
      setCount(Math.ceil(target.clientHeight / ROW_HEIGHT)),
    );
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (!box.current || chosen < 0) return;
    const { scrollTop, clientHeight } = box.current;
    const top = chosen * ROW_HEIGHT;
    const least = top + 2 * ROW_HEIGHT - clientHeight;
    const nearest = Math.max(least, Math.min(scrollTop, top));
    const isStep = !mustCentre.current && Math.abs(nearest - scrollTop) <= ROW_HEIGHT;
    box.current.scrollTop = isStep ? nearest : (top + least) / 2;
    mustCentre.current = false;
    follow();
  }, [chosen]);
  return { box, first, count, follow };
}

/** Only the rows in view are drawn. It is as high as its rows, up to the CSS `--grid-height`. */
export function Table<Row>(props: TableProps<Row>): JSX.Element {
  const { rows, columns, chosen, choose, enter } = props;
  const { box, first, count, follow } = useScrolling(chosen, props.opensCentred);
  const id = useId();
  const figureWidth = Math.max(76, 16 + 7.4 * (props.longestFigure?.length ?? 0));
  const from = Math.max(0, Math.min(first, rows.length - count) - SPARE_ROWS);
  const shown = rows.slice(from, from + count + 2 * SPARE_ROWS);

  function onKeyDown(event: KeyboardEvent): void {
    if (event.target !== box.current || event.altKey || event.ctrlKey || event.metaKey) return;
    const step = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: count - 2,
      PageUp: 2 - count,
      Home: -Infinity,
      End: Infinity,
    }[event.key];
    if (step && rows.length)
      choose(rows[Math.max(0, Math.min(rows.length - 1, chosen + step))], true);
    else if (event.key === "Enter" && enter && chosen >= 0) enter(rows[chosen]);
    else if (!props.onKey?.(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
  }

  return (
    <div
      ref={box}
      class="grid"
      role={props.role ?? "grid"}
      aria-label={props.label}
      aria-rowcount={rows.length + 1}
      aria-activedescendant={chosen >= 0 ? `${id}-${chosen}` : undefined}
      tabIndex={0}
      style={{
        "--grid-columns": columns.map(({ width }) => width ?? `${figureWidth}px`).join(" "),
        "--grid-row": `${ROW_HEIGHT}px`,
      }}
      onScroll={follow}
      onKeyDown={onKeyDown}
    >
      <div class="grid-head" role="row">
        {columns.map((column) => (
          <Heading key={column.key} column={column} table={props} />
        ))}
      </div>
      <div
        class="grid-body"
        role="rowgroup"
        style={{ height: rows.length * ROW_HEIGHT, paddingTop: from * ROW_HEIGHT }}
      >
        {shown.map((row, n) => (
          <div
            key={from + n}
            id={`${id}-${from + n}`}
            role="row"
            aria-rowindex={from + n + 2}
            aria-selected={from + n === chosen}
            onClick={() => choose(row, from + n === chosen)}
            onDblClick={() => enter?.(row)}
            {...props.rowAttributes?.(row)}
          >
            {columns.map(({ key, width, cell }) => (
              <div key={key} role="gridcell" class={width ? "" : "grid-figure"} data-column={key}>
                {cell(row)}
              </div>
            ))}
          </div>
        ))}
      </div>
      {!rows.length && <p class="grid-empty">{props.empty ?? "Nothing in this selection."}</p>}
    </div>
  );
}

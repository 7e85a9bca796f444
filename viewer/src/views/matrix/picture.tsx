import type { JSX } from "preact";
import { useCallback, useRef, useState } from "preact/hooks";
import type { Axis, Grid, Measure } from "../../model/matrix";
import { Canvas, useWidth, type Surface } from "../../parts/canvas";
import { Figure } from "../../parts/figure";
import { hideTip, showTip } from "../../parts/tip";
import { palette, shadeOf, type Scale } from "./scale";

export interface Cell {
  row: number;
  column: number;
}

interface Props {
  grid: Grid;
  measure: Measure;
  scale: Scale;
  cursor?: Cell;
  setCursor(cell: Cell): void;
  /** To the rectangle between two cells, or all the way out. */
  zoom(corners?: [Cell, Cell]): void;
}

/** Enter zooms to this many cells on either side of the cursor. */
const ZOOM_REACH = 8;
const MOST_TICKS = 8;
const STEPS: Record<string, [number, number] | undefined> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

export function CellFigures({ grid, cell }: { grid: Grid; cell: Cell }): JSX.Element {
  const at = cell.row * grid.receivers.groups.length + cell.column;
  const ends = [...grid.senders.groups[cell.row], ...grid.receivers.groups[cell.column]];
  if (!ends.some((rank) => grid.chosen.has(rank))) return <>Neither end is selected.</>;
  return (
    <>
      From <b>{grid.senders.name(cell.row)}</b> to <b>{grid.receivers.name(cell.column)}</b>:{" "}
      {grid.isCoarse[at] ? "about " : ""}
      <Figure amount={grid.bytes[at]} unit="bytes" /> in{" "}
      <Figure amount={grid.messages[at]} unit="count" />{" "}
      {grid.messages[at] === 1 ? "message" : "messages"}
    </>
  );
}

function drawCells({ grid, measure, scale }: Props, surface: Surface): void {
  const { context, width, height, colour } = surface;
  const [rows, columns] = [grid.senders.groups.length, grid.receivers.groups.length];
  const shades = palette().map((parts) => [...parts, 255]);
  const image = new ImageData(columns, rows);
  grid[measure].forEach((amount, cell) => {
    if (amount || grid.messages[cell]) image.data.set(shades[shadeOf(scale, amount)], 4 * cell);
  });
  const small = new OffscreenCanvas(columns, rows);
  small.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(small, 0, 0, width, height);
  if (width / Math.max(rows, columns) < 9) return;
  context.fillStyle = colour("paper");
  for (let n = 1; n < rows; n++) context.fillRect(0, Math.round((n * height) / rows), width, 1);
  for (let n = 1; n < columns; n++)
    context.fillRect(Math.round((n * width) / columns), 0, 1, height);
}

function Ticks({ axis, side }: { axis: Axis; side: "top" | "left" }): JSX.Element {
  const count = axis.groups.length;
  const most = side === "left" && axis.tick(count - 1).length > 4 ? MOST_TICKS / 2 : MOST_TICKS;
  const every = 2 ** Math.max(0, Math.ceil(Math.log2(count / most)));
  return (
    <div class={`matrix-ticks matrix-from-${side}`} aria-hidden="true">
      {Array.from({ length: Math.ceil(count / every) }, (_, n) => (
        <span key={n} style={{ [side]: `${(100 * (n * every + 0.5)) / count}%` }}>
          {axis.tick(n * every)}
        </span>
      ))}
    </div>
  );
}

export function Picture(props: Props): JSX.Element {
  const { grid, measure, scale, cursor, setCursor, zoom } = props;
  const [rows, columns] = [grid.senders.groups.length, grid.receivers.groups.length];
  const box = useRef<HTMLDivElement>(null);
  const side = useWidth(box);
  const [dragged, setDragged] = useState<[Cell, Cell]>();
  const start = useRef<Cell>();
  const draw = useCallback((surface: Surface) => drawCells(props, surface), [grid, measure, scale]);
  const within = (row: number, column: number): Cell => ({
    row: Math.max(0, Math.min(rows - 1, Math.floor(row))),
    column: Math.max(0, Math.min(columns - 1, Math.floor(column))),
  });

  function cellAt({ clientX, clientY }: PointerEvent): Cell {
    const { x, y, width, height } = box.current?.getBoundingClientRect() ?? new DOMRect();
    return within(((clientY - y) / height) * rows, ((clientX - x) / width) * columns);
  }

  function finish(end?: Cell): void {
    const from = start.current;
    start.current = undefined;
    setDragged(undefined);
    if (!from || !end) return;
    if (from.row === end.row && from.column === end.column) setCursor(end);
    else zoom([from, end]);
  }

  function press(event: KeyboardEvent): void {
    const { row, column } = cursor ?? { row: 0, column: 0 };
    const step = event.altKey ? undefined : STEPS[event.key];
    const stride = cursor ? (event.shiftKey ? ZOOM_REACH : 1) : 0;
    const corner = (by: number): Cell => within(row + by, column + by);
    if (step) setCursor(within(row + stride * step[0], column + stride * step[1]));
    else if (event.key === "Enter") zoom([corner(-ZOOM_REACH), corner(ZOOM_REACH - 1)]);
    else if (event.key === "Escape") zoom();
    else return;
    event.preventDefault();
  }

  const [a, b = a] = dragged ?? (cursor ? [cursor] : []);
  return (
    <div class="matrix-picture">
      <small class="matrix-receiver">Receiver</small>
      <small class="matrix-sender">Sender</small>
      <Ticks axis={grid.receivers} side="left" />
      <Ticks axis={grid.senders} side="top" />
      <div
        ref={box}
        class="matrix-cells"
        role="application"
        aria-label="Senders by receivers"
        tabIndex={0}
        onKeyDown={press}
        onPointerDown={(event) => {
          start.current = event.button ? undefined : cellAt(event);
          event.currentTarget.setPointerCapture(event.pointerId);
        }}
        onPointerMove={(event) => {
          if (start.current) setDragged([start.current, cellAt(event)]);
          showTip(event, <CellFigures grid={grid} cell={cellAt(event)} />);
        }}
        onPointerUp={(event) => finish(cellAt(event))}
        onPointerCancel={() => finish()}
        onPointerLeave={hideTip}
        onDblClick={() => zoom()}
      >
        <Canvas height={side} label="The communication matrix" draw={draw} />
        {a && b && (
          <i
            style={{
              top: `${(100 * Math.min(a.row, b.row)) / rows}%`,
              left: `${(100 * Math.min(a.column, b.column)) / columns}%`,
              height: `${(100 * (Math.abs(a.row - b.row) + 1)) / rows}%`,
              width: `${(100 * (Math.abs(a.column - b.column) + 1)) / columns}%`,
            }}
          />
        )}
      </div>
    </div>
  );
}

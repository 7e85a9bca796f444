import "./flame.css";
import type { JSX } from "preact";
import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { CallNode } from "../model/call-tree";
import { findFunctions } from "../model/path-group";
import type { Tally } from "../model/slice";
import type { ViewProps } from "../views/view";
import { Canvas, useWidth, type Surface } from "./canvas";
import { Caveat } from "./controls";
import { Figure } from "./figure";
import { BOX_HEIGHT, drawBoxes, layOut, MOST_DEPTH, type Box } from "./flame-boxes";
import { SplitLegend } from "./table-cells";
import { hideTip, showTip } from "./tip";

const MOST_CRUMBS = 6;

function Amounts({ node }: { node: CallNode }): JSX.Element {
  const { unit } = node.tally.metric;
  return (
    <span class="flame-amounts">
      <Figure amount={node.weight} unit={unit} />,{" "}
      <Figure amount={node.weight / node.tally.total[0]} unit="share" /> of all
      {node.parent && !node.isInverted && (
        <>
          ; <Figure amount={node.self} unit={unit} /> in itself
        </>
      )}
    </span>
  );
}

function Tip({ node }: { node: CallNode }): JSX.Element {
  const { run, tally } = node;
  return (
    <>
      <code>{node.parent ? run.fullName(node.fn) : node.name}</code> {run.lineOf(node.frame)}
      <br />
      <Amounts node={node} />
      <SplitLegend run={run} split={node.split(node.measure)} unit={tally.metric.unit} />
    </>
  );
}

function Crumbs({ zoomed, zoom }: { zoomed: CallNode; zoom(node: CallNode): void }): JSX.Element {
  const { trail } = zoomed;
  const shown = trail.filter(({ depth }) => !depth || depth > zoomed.depth - MOST_CRUMBS);
  return (
    <div class="flame-crumbs" role="group" aria-label="Zoom">
      {shown.map((node, n) => (
        <button key={node.depth} aria-current={node === zoomed} onClick={() => zoom(node)}>
          {n === 1 && node.depth > 1 && "… "}
          {node.name}
        </button>
      ))}
    </div>
  );
}

function neighbour(rows: Box[][], box: Box, key: string): Box | undefined {
  const row = rows[box.row];
  if (key === "ArrowUp") return rows[box.row - 1]?.find(({ node }) => node === box.node.parent);
  if (key === "ArrowDown") return rows[box.row + 1]?.find(({ node }) => node.parent === box.node);
  return row[row.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
}

function boxStyle({ row, left, width }: Box): JSX.CSSProperties {
  return { top: row * BOX_HEIGHT, left, width, height: BOX_HEIGHT - 1 };
}

interface Props extends Pick<ViewProps, "run" | "place" | "go"> {
  tally: Tally;
  isInverted?: boolean;
}

/** It is zoomed to the place's `path`, and marks the functions whose names hold its `find`. */
export function Flame({ run, place, go, tally, isInverted }: Props): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const cursorMark = useRef<HTMLDivElement>(null);
  const width = useWidth(frame);
  const root = useMemo(() => CallNode.root(run, tally, isInverted), [run, tally, isInverted]);
  const zoomed = useMemo(
    () => root.find(place).trail.findLast(({ weight }) => weight > 0) ?? root,
    [root, place.path, place.up],
  );
  const rows = useMemo(() => (root.weight > 0 ? layOut(zoomed, width) : []), [zoomed, width]);
  const matches = useMemo(() => findFunctions(run, place.find), [run, place.find]);
  const draw = useCallback(
    (surface: Surface) => drawBoxes(surface, rows, zoomed, matches),
    [rows, matches],
  );
  const [pointed, setPointed] = useState<Box>();
  const [moved, setMoved] = useState<Box>();
  const ifShown = (box?: Box) => (box && rows[box.row]?.includes(box) ? box : undefined);
  const cursor = ifShown(moved) ?? rows.find(([{ node }]) => node === zoomed)?.[0];
  const zoom = (node: CallNode): void => go(node.place, node === zoomed);
  useLayoutEffect(() => hideTip, [rows]);
  useLayoutEffect(() => moved && cursorMark.current?.scrollIntoView({ block: "nearest" }), [moved]);

  const boxAt = ({ offsetX, offsetY }: MouseEvent): Box | undefined =>
    rows[Math.floor(offsetY / BOX_HEIGHT)]?.find(
      ({ left, width }) => offsetX >= left && offsetX < left + width,
    );

  function point(event: MouseEvent): void {
    const box = event.type === "pointerleave" ? undefined : boxAt(event);
    setPointed(box);
    if (box) showTip(event, <Tip node={box.node} />);
    else hideTip();
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (!cursor || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key.startsWith("Arrow")) setMoved(neighbour(rows, cursor, event.key) ?? cursor);
    else if (event.key === "Enter") zoom(cursor.node);
    else if (event.key === "Backspace" && zoomed.parent) zoom(zoomed.parent);
    else if (event.key === "Escape" && zoomed.parent) zoom(root);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  return (
    <div class="flame-graph">
      <div class="flame-head">
        <Crumbs zoomed={zoomed} zoom={zoom} />
        {cursor && (
          <span class="flame-cursor" aria-live="polite">
            <code>{cursor.node.name}</code> <Amounts node={cursor.node} />
          </span>
        )}
      </div>
      <div ref={frame} class="flame-frame" style={{ cursor: ifShown(pointed) && "pointer" }}>
        <Canvas
          label="Flame graph. Arrows move, Enter zooms in, Backspace zooms out."
          role="application"
          tabIndex={0}
          height={rows.length * BOX_HEIGHT}
          draw={draw}
          onPointerMove={point}
          onPointerLeave={point}
          onClick={(event) => zoom(boxAt(event)?.node ?? zoomed)}
          onKeyDown={onKeyDown}
        />
        {pointed && ifShown(pointed) && <div class="flame-pointed" style={boxStyle(pointed)} />}
        {cursor && <div ref={cursorMark} class="flame-focus" style={boxStyle(cursor)} />}
      </div>
      {!rows.length && <p class="grid-empty">Nothing in this selection.</p>}
      {rows.at(-1)?.[0].node.depth === zoomed.depth + MOST_DEPTH && (
        <Caveat>Only {MOST_DEPTH} levels are drawn. Zoom to a low box for those under it.</Caveat>
      )}
    </div>
  );
}

import "./span-picker.css";
import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { shortTime } from "../model/over-time";
import type { Span } from "../model/place";
import type { ViewProps } from "../views/view";

const LEAST_DRAG_PX = 4;
const KEY_STEPS = 50;

interface Props extends ViewProps {
  class: string;
  label: string;
  children: ComponentChildren;
  cursorS?: number;
  /** Hears which moment the pointer is over. */
  point?(atS: number | undefined): void;
}

/** The span after an arrow key, which moves all of it or, with Shift, its end. */
function stepped(span: Span | undefined, whole: Span, direction: number, isEnd: boolean): Span {
  const stepS = (whole.toS - whole.fromS) / KEY_STEPS;
  if (!span) return { fromS: whole.fromS, toS: whole.fromS + 5 * stepS };
  const byS = Math.min(direction * stepS, whole.toS - span.toS);
  if (isEnd) return { ...span, toS: Math.max(span.toS + byS, span.fromS + stepS) };
  const shiftS = Math.max(byS, whole.fromS - span.fromS);
  return { fromS: span.fromS + shiftS, toS: span.toS + shiftS };
}

/** Lays the selected span over charts of the whole run, and lets pointer and keys change it. */
export function SpanPicker(props: Props): JSX.Element {
  const { run, slice, go, cursorS, point } = props;
  const whole = run.data.run;
  const track = useRef<HTMLDivElement>(null);
  const startX = useRef<number>();
  const [dragged, setDragged] = useState<Span>();
  const clamp = (atS: number) => Math.min(whole.toS, Math.max(whole.fromS, atS));
  const percent = (atS: number) => (100 * (clamp(atS) - whole.fromS)) / (whole.toS - whole.fromS);
  const clear = () => go({ from: "", to: "" });
  const select = ({ fromS, toS }: Span, isPassing = false) =>
    go({ from: shortTime(run, fromS), to: shortTime(run, toS) }, isPassing);

  function timeAt(x: number): number {
    const { left, width } = track.current?.getBoundingClientRect() ?? new DOMRect();
    return whole.fromS + ((x - left) / width) * (whole.toS - whole.fromS);
  }

  function spanTo(x: number): Span | undefined {
    if (startX.current === undefined || Math.abs(x - startX.current) < LEAST_DRAG_PX) return;
    const [fromS, toS] = [x, startX.current]
      .sort((a, b) => a - b)
      .map(timeAt)
      .map(clamp);
    return toS > fromS ? { fromS, toS } : undefined;
  }

  function move(event: JSX.TargetedPointerEvent<HTMLElement>): void {
    if (!event.buttons) startX.current = undefined;
    const span = spanTo(event.clientX);
    if (span) event.currentTarget.setPointerCapture(event.pointerId);
    setDragged(span);
    const atS = timeAt(event.clientX);
    point?.(atS === clamp(atS) ? atS : undefined);
  }

  function finish(span: Span | undefined): void {
    startX.current = undefined;
    setDragged(undefined);
    if (span) select(span);
  }

  function press(event: KeyboardEvent): void {
    const { span } = slice.selection;
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Escape") clear();
    if (!direction || event.altKey) return;
    event.preventDefault();
    select(stepped(span, whole, direction, event.shiftKey), !!span);
  }

  const span = dragged ?? slice.selection.span;
  return (
    <div
      class={`span-picker ${props.class}`}
      role="group"
      aria-label={props.label}
      aria-description="Drag, or use the arrow keys, to select a span of time"
      tabIndex={0}
      onPointerDown={(event) => (startX.current = event.button ? undefined : event.clientX)}
      onPointerMove={move}
      onPointerUp={(event) => finish(spanTo(event.clientX))}
      onPointerCancel={() => finish(undefined)}
      onPointerLeave={() => point?.(undefined)}
      onDblClick={clear}
      onKeyDown={press}
    >
      {props.children}
      <div class="span-track" ref={track}>
        {span && (
          <>
            <i class="span-before" style={{ width: `${percent(span.fromS)}%` }} />
            <i class="span-after" style={{ left: `${percent(span.toS)}%` }} />
          </>
        )}
        {cursorS !== undefined && (
          <i class="span-cursor" style={{ left: `${percent(cursorS)}%` }} />
        )}
      </div>
    </div>
  );
}

// What runs from row to row: messages and the critical path.
import type { Period, Timeline } from "../../model/timeline";
import { GUTTER, type Band, type Layout } from "./layout";
import type { Picture } from "./picture";

const [MOST_LINES, LINES_PER_ROW] = [250, 40];

const middleOf = (band: Band): number => band.y + band.height * (band.height > 30 ? 0.62 : 0.5);

export interface Traffic {
  /** Between the rows, and under way at some time of the period. */
  count: number;
  drawn: number[];
}

export function chooseMessages(timeline: Timeline, layout: Layout, period: Period): Traffic {
  const { sender, receiver, flightNs } = timeline.part.messages;
  const { sendNs } = timeline;
  const seen: number[] = [];
  for (let n = 0; n < sender.length; n++)
    if (sendNs[n] <= period.toNs && sendNs[n] + flightNs[n] >= period.fromNs)
      if (layout.bandOf[sender[n]] && layout.bandOf[receiver[n]]) seen.push(n);
  // The same ones stay while the reader pans, and more join them on zooming in.
  const limit =
    (Math.min(MOST_LINES, LINES_PER_ROW * (1 + layout.bands.length)) / seen.length) * 2 ** 32;
  return { count: seen.length, drawn: seen.filter((n) => Math.imul(n, 0x9e3779b1) >>> 0 < limit) };
}

/** A line between two rows, with a head at its end. */
export function drawArrow(
  { surface: { context }, scale, layout }: Pick<Picture, "surface" | "scale" | "layout">,
  from: { lane: number; atNs: number },
  to: { lane: number; atNs: number },
  headPixels: number,
): void {
  const [start, end] = [layout.bandOf[from.lane], layout.bandOf[to.lane]];
  if (!start || !end) return;
  const [x0, y0, x1, y1] = [
    scale.freeX(from.atNs),
    middleOf(start),
    scale.freeX(to.atNs),
    middleOf(end),
  ];
  // Far outside the canvas a line is drawn wrongly, so its ends are brought in.
  const held = (atNs: number, x: number, y: number): [number, number] =>
    x === scale.x(atNs) || x0 === x1
      ? [x, y]
      : [scale.x(atNs), y0 + ((y1 - y0) * (scale.x(atNs) - x0)) / (x1 - x0)];
  if (Math.max(x0, x1) < GUTTER || Math.min(x0, x1) > scale.width) return;
  context.beginPath();
  context.moveTo(...held(from.atNs, x0, y0));
  context.lineTo(...held(to.atNs, x1, y1));
  context.stroke();
  if (!headPixels || x1 !== scale.x(to.atNs)) return;
  const angle = Math.atan2(y0 - y1, x0 - x1);
  context.beginPath();
  context.moveTo(x1, y1);
  for (const side of [-0.4, 0.4])
    context.lineTo(
      x1 + headPixels * Math.cos(angle + side),
      y1 + headPixels * Math.sin(angle + side),
    );
  context.fill();
}

export function drawMessages(picture: Picture, { drawn }: Traffic): void {
  const {
    timeline,
    surface: { context, colour },
  } = picture;
  const { sender, receiver, flightNs } = timeline.part.messages;
  const areMany = drawn.length > 100;
  context.save();
  context.strokeStyle = context.fillStyle = colour("ink");
  context.globalAlpha = areMany ? 0.4 : 0.85;
  for (const n of drawn) {
    const atNs = timeline.sendNs[n];
    const to = { lane: receiver[n], atNs: atNs + flightNs[n] };
    drawArrow(picture, { lane: sender[n], atNs }, to, areMany ? 0 : 7);
  }
  context.restore();
}

/** A bar along the foot of each row that it passes through, joined up where there is room. */
export function drawCriticalPath({ timeline, layout, scale, surface }: Picture): void {
  const { lane, lengthNs, tickNs } = timeline.part.critical;
  const [bars, joints] = [new Path2D(), new Path2D()];
  const drawnFrom = new Map<Band, number>();
  let [jointCount, lastNs, lastY] = [0, NaN, 0];
  timeline.criticalEndNs.forEach((toNs, n) => {
    const band = layout.bandOf[lane[n]];
    const fromNs = toNs - lengthNs[n];
    if (!band || toNs < scale.period.fromNs || fromNs > scale.period.toNs) return;
    const y = band.y + band.height - (band.height > 12 ? 5 : 2);
    const [from, to] = [Math.round(scale.x(fromNs)), Math.round(scale.x(toNs))];
    if (lastNs === toNs && !tickNs && jointCount++ < MOST_LINES) {
      joints.moveTo(to, lastY);
      joints.lineTo(to, y);
    }
    [lastNs, lastY] = [fromNs, y];
    if (from === to || from >= (drawnFrom.get(band) ?? Infinity)) return;
    drawnFrom.set(band, from);
    bars.moveTo(from, y);
    bars.lineTo(to, y);
  });
  const stroke = (path: Path2D, tone: string, width: number): void => {
    [surface.context.strokeStyle, surface.context.lineWidth] = [surface.colour(tone), width];
    surface.context.stroke(path);
  };
  const isRoomy = layout.bands[0].height > 12;
  stroke(bars, "paper", isRoomy ? 6 : 4);
  if (jointCount < MOST_LINES / 4) stroke(joints, "ink", 2);
  stroke(bars, "ink", isRoomy ? 4 : 2);
  surface.context.lineWidth = 1;
}

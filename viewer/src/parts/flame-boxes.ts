// Where the boxes of a flame graph lie, and how they look.
import type { CallNode } from "../model/call-tree";
import type { Surface } from "./canvas";

export const BOX_HEIGHT = 22;
/** The activities of calls have light colours in both themes. */
const INK_ON_COLOUR = "#101418";
const NARROWEST = 1.5;
const MOST_ANCESTORS = 24;
export const MOST_DEPTH = 100;

export interface Box {
  node: CallNode;
  row: number;
  left: number;
  width: number;
}

/** Row after row, each from the left: the zoomed node's ancestors, itself, and what is under it. */
export function layOut(zoomed: CallNode, width: number): Box[][] {
  const above = zoomed.trail.slice(-MOST_ANCESTORS - 1);
  const rows = above.map((node, row): Box[] => [{ node, row, left: 0, width }]);
  const scale = width / zoomed.weight;
  for (let depth = 0; depth < MOST_DEPTH; depth++) {
    const boxes: Box[] = [];
    for (const parent of rows[rows.length - 1]) {
      let { left } = parent;
      for (const node of parent.node.children) {
        if (!(node.weight * scale >= NARROWEST)) break;
        boxes.push({ node, row: rows.length, left, width: node.weight * scale });
        left += node.weight * scale;
      }
    }
    if (!boxes.length) break;
    rows.push(boxes);
  }
  return rows;
}

/** Gives up the outer scopes first, since the end of a name says most. */
function fitted(name: string, room: number): string {
  let rest = name;
  for (let at; rest.length > room && (at = rest.indexOf("::")) >= 0;) rest = rest.slice(at + 2);
  return rest.length > room ? `${rest.slice(0, room - 1)}…` : rest;
}

/** Timed calls have their activity's colour, and code a tint of compute's, paler for a library. */
function lookOf(node: CallNode, isMuted: boolean, { colour }: Surface) {
  const own = node.isInverted && node.depth > 1 ? [] : node.split("self");
  const activity = node.parent ? Math.max(0, own.indexOf(Math.max(...own))) : 0;
  const fill = colour(node.run.data.run.activities[activity].key);
  if (isMuted) return { fill: colour("other"), alpha: 0.13, ink: colour("faint") };
  if (activity) return { fill, alpha: 1, ink: INK_ON_COLOUR };
  return { fill, alpha: node.isOwn ? 0.36 : 0.14, ink: colour("ink") };
}

/** The strip along a box's foot, which splits its amount by activity. */
function drawSplit({ context, colour }: Surface, { node, row, left }: Box, width: number): void {
  node.split(node.measure).reduce((x, amount, activity) => {
    if (!amount) return x;
    const part = (width * amount) / node.weight;
    context.fillStyle = colour(node.run.data.run.activities[activity].key);
    context.fillRect(x, (row + 1) * BOX_HEIGHT - 4, part, 3);
    return x + part;
  }, left);
}

/** With `matches`, those functions are outlined and all others are grey. */
export function drawBoxes(
  surface: Surface,
  rows: Box[][],
  zoomed: CallNode,
  matches?: boolean[],
): void {
  const { context, colour } = surface;
  const font = (context.font = `11px ${colour("mono")}`);
  const letterWidth = context.measureText("m").width;
  context.strokeStyle = colour("ink");
  for (const box of rows.flat()) {
    const { node, left } = box;
    const [top, width] = [box.row * BOX_HEIGHT, Math.max(1, box.width - 1)];
    const isMatch = node.parent && matches?.[node.fn];
    const isMuted = matches ? !isMatch : node.depth < zoomed.depth;
    const { fill, alpha, ink } = lookOf(node, isMuted, surface);
    context.fillStyle = fill;
    context.globalAlpha = alpha;
    context.fillRect(left, top, width, BOX_HEIGHT - 1);
    context.globalAlpha = 1;
    if (!isMuted) drawSplit(surface, box, width);
    if (isMatch) context.strokeRect(left + 0.5, top + 0.5, width - 1, BOX_HEIGHT - 2);
    const room = Math.floor((width - 8) / letterWidth);
    if (room < 3) continue;
    context.fillStyle = ink;
    context.font = node.isOwn || !node.parent ? font : `italic ${font}`;
    context.fillText(fitted(node.name, room), left + 4, top + BOX_HEIGHT / 2 - 1, width - 6);
  }
}

// Where the boxes of a flame graph lie, and how they look.
import type { CallNode } from "../model/call-tree";
import type { Surface } from "./canvas";

export const BOX_HEIGHT = 20;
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

/** A box has the tint of its main activity, and a strip along its foot that is split among all. */
export function drawBoxes(
  { context, colour }: Surface,
  rows: Box[][],
  zoomed: CallNode,
  matches?: boolean[],
): void {
  const tones = zoomed.run.data.run.activities.map(({ key }) => colour(key));
  const font = `11px ${colour("mono")}`;
  context.font = font;
  const letterWidth = context.measureText("m").width;
  const labels: [Box, number][] = [];
  for (const box of rows.flat()) {
    const { node, left } = box;
    const [top, width] = [box.row * BOX_HEIGHT, Math.max(1, box.width - 1)];
    const isMatch = node.parent && matches?.[node.fn];
    const isMuted = matches ? !isMatch : node.depth < zoomed.depth;
    const split = node.split(node.measure);
    context.fillStyle = isMuted ? colour("other") : tones[split.indexOf(Math.max(...split))];
    context.globalAlpha = isMuted ? 0.13 : node.isOwn || isMatch ? 0.42 : 0.17;
    context.fillRect(left, top, width, BOX_HEIGHT - 1);
    context.globalAlpha = isMuted ? 0.3 : 0.9;
    split.reduce((x, amount, activity) => {
      const part = (width * amount) / node.weight;
      context.fillStyle = tones[activity];
      if (part) context.fillRect(x, top + BOX_HEIGHT - 3, part, 2);
      return x + part;
    }, left);
    context.strokeStyle = colour("ink");
    if (isMatch) context.strokeRect(left + 0.5, top + 0.5, width - 1, BOX_HEIGHT - 2);
    if (width > 8 + 3 * letterWidth) labels.push([box, isMuted ? 0.6 : 1]);
  }
  context.fillStyle = colour("ink");
  for (const [{ node, row, left, width }, alpha] of labels) {
    context.globalAlpha = alpha;
    context.font = node.isOwn || !node.parent ? font : `italic ${font}`;
    const text = fitted(node.name, Math.floor((width - 8) / letterWidth));
    context.fillText(text, left + 4, (row + 0.5) * BOX_HEIGHT - 1, width - 6);
  }
}

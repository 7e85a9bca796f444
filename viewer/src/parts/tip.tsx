import "./tip.css";
import { render, type ComponentChildren } from "preact";

const MARGIN = 14;
const box = document.body.appendChild(document.createElement("div"));
box.className = "tip";
box.role = "status";
box.hidden = true;

/** Shows the page's one tooltip beside a point of the window, as that of a pointer event. */
export function showTip(
  at: { clientX: number; clientY: number },
  content: ComponentChildren,
): void {
  render(content, box);
  box.hidden = false;
  const left = Math.min(at.clientX + MARGIN, innerWidth - box.offsetWidth - MARGIN);
  const fitsBelow = at.clientY + box.offsetHeight + 2 * MARGIN < innerHeight;
  const top = fitsBelow ? at.clientY + MARGIN : at.clientY - box.offsetHeight - MARGIN;
  box.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
}

export function hideTip(): void {
  box.hidden = true;
}

addEventListener("hashchange", hideTip);
// Captured, so that a view may still answer the key with a tip of its own.
addEventListener("keydown", hideTip, true);
addEventListener("scroll", hideTip, true);

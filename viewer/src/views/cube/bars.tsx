import type { JSX } from "preact";
import { useCallback } from "preact/hooks";
import type { Unit } from "../../model/data";
import { format } from "../../model/format";
import { extremesOf, type Owner } from "../../model/spread";
import { Canvas, type Surface } from "../../parts/canvas";
import { hideTip, showTip } from "../../parts/tip";

const [HEIGHT, TOP, FOOT] = [132, 6, 18];
const LEAST_BAR_PX = 2;
const NAME_PX = 76;

interface Props {
  owners: Owner[];
  unit: Unit;
  /** The name of a colour. */
  tone: string;
  chosen?: Owner;
  choose(owner: Owner): void;
}

/** Neighbours share a bar where there are more of them than the width has room for. */
function barsOf(owners: Owner[], width: number): Owner[][] {
  const each = Math.ceil((owners.length * LEAST_BAR_PX) / width);
  return Array.from({ length: Math.ceil(owners.length / each) }, (_, bar) =>
    owners.slice(bar * each, (bar + 1) * each),
  );
}

function drawNames(bars: Owner[][], { context, width, colour }: Surface): void {
  const stepPx = width / bars.length;
  const every = stepPx >= NAME_PX ? 1 : 2 ** Math.ceil(Math.log2(NAME_PX / stepPx));
  context.fillStyle = colour("faint");
  context.textAlign = every > 1 ? "left" : "center";
  for (let bar = 0; bar < bars.length; bar += every)
    if (every === 1 || bar * stepPx + NAME_PX <= width)
      context.fillText(bars[bar][0].name, (bar + (every > 1 ? 0 : 0.5)) * stepPx, HEIGHT - 7);
}

function drawBars({ owners, tone, chosen }: Props, surface: Surface): void {
  const { context, width, colour } = surface;
  const all = extremesOf(owners);
  if (!all) return;
  const bars = barsOf(owners, width);
  const stepPx = width / bars.length;
  const gapPx = stepPx > 4 ? Math.max(stepPx / 5, stepPx - 64) : 0;
  const floor = HEIGHT - FOOT;
  const heightOf = (amount: number) => ((floor - TOP) * amount) / (all.most.amount || 1);
  bars.forEach((bar, n) => {
    const { least, most } = extremesOf(bar) ?? {};
    const left = Math.round(n * stepPx + gapPx / 2);
    const right = Math.round((n + 1) * stepPx - gapPx / 2);
    const fill = (style: string, amount = 0): void => {
      context.fillStyle = style;
      context.fillRect(left, floor, right - left, -heightOf(amount));
    };
    fill(`${colour(tone)}70`, most?.amount);
    fill(colour(tone), least?.amount);
    context.fillStyle = colour("ink");
    if (chosen && bar.includes(chosen)) context.fillRect(left, floor + 1, right - left, 3);
  });
  context.fillStyle = colour("rule");
  context.fillRect(0, floor, width, 1);
  context.fillStyle = colour("ink");
  for (let x = 0; x < width; x += 7)
    context.fillRect(x, floor - Math.round(heightOf(all.mean)), 4, 1);
  drawNames(bars, surface);
}

/** A bar for each owner, and their mean. The tree beside it is the way in for the keyboard. */
export function Bars(props: Props): JSX.Element {
  const { owners, unit, tone, chosen, choose } = props;
  const draw = useCallback((surface: Surface) => drawBars(props, surface), [owners, tone, chosen]);

  function barAt({ offsetX, currentTarget }: JSX.TargetedMouseEvent<HTMLCanvasElement>) {
    const bars = barsOf(owners, currentTarget.clientWidth);
    const bar = bars[Math.floor((offsetX / currentTarget.clientWidth) * bars.length)] ?? [];
    return { count: bar.length, most: extremesOf(bar)?.most };
  }

  return (
    <Canvas
      height={HEIGHT}
      label="The amount of each, as bars"
      class="cube-bars"
      draw={draw}
      onPointerMove={(event) => {
        const { count, most } = barAt(event);
        if (!most) return hideTip();
        const among = count > 1 ? `, the most of the ${count} in this bar` : "";
        showTip(event, `${most.name}: ${format(most.amount, unit)}${among}`);
      }}
      onPointerLeave={hideTip}
      onClick={(event) => {
        const { most } = barAt(event);
        if (most) choose(most);
      }}
    />
  );
}

import type { JSX } from "preact";
import type { Unit } from "../../model/data";
import { Figure } from "../../parts/figure";

/** From pale yellow to dark blue. Lightness falls all the way, so hue is not needed to read it. */
const STOPS = [
  [250, 232, 150],
  [140, 205, 150],
  [50, 160, 175],
  [35, 95, 165],
  [25, 35, 100],
];
/** On dark paper, more is lighter. */
const DARK_STOPS = [[45, 62, 125], ...STOPS.slice(0, -1).reverse()];
const SHADES = 64;

export interface Scale {
  least: number;
  most: number;
  isLogarithmic: boolean;
}

export function scaleOf(amounts: Float64Array, isLogarithmic: boolean): Scale {
  let [least, most] = [Infinity, 0];
  for (const amount of amounts) {
    if (amount > 0 && amount < least) least = amount;
    if (amount > most) most = amount;
  }
  return { least: isLogarithmic ? Math.min(least, most / 10) : 0, most, isLogarithmic };
}

/** An index of the palette. */
export function shadeOf({ least, most, isLogarithmic }: Scale, amount: number): number {
  const share = isLogarithmic ? Math.log(amount / least) / Math.log(most / least) : amount / most;
  return Math.round((SHADES - 1) * Math.max(0, share || 0));
}

/** Red, green and blue of each shade, for the page's present theme. */
export function palette(): number[][] {
  const isDark = getComputedStyle(document.documentElement).colorScheme === "dark";
  const stops = isDark ? DARK_STOPS : STOPS;
  return Array.from({ length: SHADES }, (_, shade) => {
    const at = ((stops.length - 1) * shade) / (SHADES - 1);
    const [below, above] = [stops[Math.floor(at)], stops[Math.ceil(at)]];
    return below.map((part, n) => Math.round(part + (above[n] - part) * (at % 1)));
  });
}

export function Legend({ scale, unit }: { scale: Scale; unit: Unit }): JSX.Element {
  const { least, most, isLogarithmic } = scale;
  const colours = palette().map((parts) => `rgb(${parts.join()})`);
  return (
    <div class="matrix-legend">
      <i style={{ background: `linear-gradient(to right, ${colours.join()})` }} />
      {[least, isLogarithmic ? Math.sqrt(least * most) : most / 2, most].map((amount, n) => (
        <Figure key={n} amount={amount} unit={unit} />
      ))}
    </div>
  );
}

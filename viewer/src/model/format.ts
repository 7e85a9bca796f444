// Amounts in words, as the text report writes them.
import type { Unit } from "./data";

const threeDigits = new Intl.NumberFormat("en", {
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

function scaled(amount: number, step: number, suffixes: string[]): string {
  let place = 0;
  for (; Math.abs(amount) >= 999.5 && place < suffixes.length - 1; place++) amount /= step;
  return `${threeDigits.format(amount)}${suffixes[place]}`;
}

function seconds(amountS: number): string {
  if (amountS === 0 || Math.abs(amountS) >= 999.5) return `${whole.format(amountS)} s`;
  return scaled(amountS * 1e9, 1000, [" ns", " µs", " ms", " s"]);
}

function bytes(amount: number): string {
  if (Math.abs(amount) < 1000) return `${whole.format(amount)} B`;
  return scaled(amount, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
}

const FORMATS: Record<Unit, (amount: number) => string> = {
  seconds,
  bytes,
  count: (amount) => whole.format(amount),
  share: (amount) => `${(100 * amount).toFixed(1)}%`,
  rate: (amount) => `${amount ? scaled(amount, 1000, ["", "k", "M", "G"]) : 0}/s`,
  byte_rate: (amount) => `${bytes(amount)}/s`,
  cores: (amount) => amount.toFixed(2),
};

/** NaN means that it was not measured. */
export function format(amount: number, unit: Unit): string {
  return Number.isFinite(amount) ? FORMATS[unit](amount) : "–";
}

import type { JSX } from "preact";
import type { Unit } from "../model/data";
import { format } from "../model/format";

/** An amount, with its exact value at hand for programs. */
export function Figure({ amount, unit }: { amount: number; unit: Unit }): JSX.Element {
  return <data value={amount}>{format(amount, unit)}</data>;
}

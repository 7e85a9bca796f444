// What tables of code have in their cells.
import type { JSX } from "preact";
import { IS_OWN, type Unit } from "../model/data";
import { format } from "../model/format";
import type { Run } from "../model/run";
import { Figure } from "./figure";

/** The function of a path. A library's is slanted. */
export function FunctionName({ run, path }: { run: Run; path: number }): JSX.Element {
  const { function: functionOf, flags } = run.data.paths;
  const fn = functionOf[path];
  return (
    <span
      class={flags[path] & IS_OWN ? "grid-name" : "grid-name grid-library"}
      title={run.fullName(fn)}
    >
      {run.shortName(fn)}
    </span>
  );
}

/** Zero is faint, so that the other figures stand out. */
export function Amount({ amount, unit }: { amount: number; unit: Unit }): JSX.Element {
  return (
    <span class={amount ? undefined : "grid-faint"}>
      <Figure amount={amount} unit={unit} />
    </span>
  );
}

interface SplitProps {
  run: Run;
  /** By activity. */
  split: number[];
  unit: Unit;
}

function partsOf({ run, split }: SplitProps) {
  return run.data.run.activities
    .map((activity, n) => ({ ...activity, amount: split[n] }))
    .filter(({ amount }) => amount > 0);
}

/** A share of the whole, as a figure and a bar that is split by activity. */
export function SplitBar(props: SplitProps & { whole: number }): JSX.Element {
  const { whole, unit } = props;
  const parts = partsOf(props);
  const words = parts.map(({ title, amount }) => `${title} ${format(amount, unit)}`).join(", ");
  return (
    <span class="grid-share" title={unit === "seconds" ? words : undefined}>
      <Amount amount={parts.reduce((sum, { amount }) => sum + amount, 0) / whole} unit="share" />
      <span class="grid-bar">
        {parts.map(({ key, amount }) => (
          <i key={key} class={key} style={{ width: `${(100 * amount) / whole}%` }} />
        ))}
      </span>
    </span>
  );
}

/** The key to the colours, with each activity's amount. Only time is told apart by activity. */
export function SplitLegend(props: SplitProps): JSX.Element {
  const parts = props.unit === "seconds" ? partsOf(props) : [];
  return (
    <span class="grid-legend">
      {parts.map(({ key, title, meaning, amount }) => (
        <span key={key} title={meaning} data-activity={key}>
          <i class={key} />
          {title} <Figure amount={amount} unit={props.unit} />
        </span>
      ))}
    </span>
  );
}

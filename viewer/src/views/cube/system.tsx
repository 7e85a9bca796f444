import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { CallNode } from "../../model/call-tree";
import type { Unit } from "../../model/data";
import { format } from "../../model/format";
import { formatSet } from "../../model/number-set";
import { extremesOf, spreadOf, type Owner, type Spread } from "../../model/spread";
import { Caveat, DetailCommand } from "../../parts/controls";
import { Figure } from "../../parts/figure";
import { sortRows, type Column } from "../../parts/table";
import { Amount } from "../../parts/table-cells";
import { TreeTable } from "../../parts/table-tree";
import { longestFigureOf } from "../code/common";
import type { ViewProps } from "../view";
import { Bars } from "./bars";

/** Up to this many, ranks are in view from the start. */
const MOST_OPEN = 32;

interface Props extends ViewProps {
  node: CallNode;
  of: "self" | "total";
}

function Extremes(props: { owners: Owner[]; unit: Unit; choose(owner: Owner): void }): JSX.Element {
  const { unit, choose } = props;
  const found = extremesOf(props.owners);
  if (!found) return <Caveat>This was not measured in the selection.</Caveat>;
  const { least, mean, most } = found;
  const end = (title: string, owner: Owner) => (
    <div>
      <small>{title}</small>
      <Figure amount={owner.amount} unit={unit} />
      {least.amount < most.amount && <button onClick={() => choose(owner)}>{owner.name}</button>}
    </div>
  );
  return (
    <div class="cube-extremes">
      {end("Least", least)}
      <div>
        <small>Mean ╌</small>
        <Figure amount={mean} unit={unit} />
      </div>
      {end("Most", most)}
      <div title="1.00 is an even spread.">
        <small>Most ÷ mean</small>
        {mean > 0 ? (most.amount / mean).toFixed(2) : "–"}
      </div>
    </div>
  );
}

function columnsOf({ hosts, ranks, threads }: Spread, unit: Unit, tone: string): Column<Owner>[] {
  const mostByDepth = [hosts, ranks, threads].map((owners) => extremesOf(owners)?.most.amount);
  const widthOf = ({ amount, parent }: Owner): number =>
    (100 * amount) / (mostByDepth[parent ? (parent.parent ? 2 : 1) : 0] ?? 0) || 0;
  return [
    {
      key: "name",
      title: "Node, rank, thread",
      width: "minmax(130px, 1fr)",
      cell: ({ name }) => name,
      order: ({ ranks: [rank], thread }) => -(thread ?? rank),
    },
    {
      key: "amount",
      title: "Sum",
      cell: ({ amount, isCoarse }) => [
        isCoarse && "≈ ",
        <Amount key="amount" amount={amount} unit={unit} />,
      ],
      order: ({ amount }) => amount,
    },
    {
      key: "bar",
      title: "",
      width: "minmax(40px, 30%)",
      cell: (owner) => <i class={`cube-bar ${tone}`} style={{ width: `${widthOf(owner)}%` }} />,
    },
  ];
}

function trailOf(owner: Owner | undefined): Owner[] {
  return owner ? [...trailOf(owner.parent), owner] : [];
}

/** The third pane: where the amount of a call path fell. */
export function System(props: Props): JSX.Element {
  const { run, slice, place, go, node, of } = props;
  const { unit, leeway } = node.tally.metric;
  const spread = useMemo(() => spreadOf(slice, node, of), [slice, node, of]);
  const { hosts, ranks, threads } = spread;
  const split = node.split(of);
  // An activity's colour on a mixture would say that every rank did just that.
  const main = split.findIndex(
    (amount) => amount >= 0.9 * split.reduce((sum, one) => sum + one, 0),
  );
  const tone = run.data.run.activities[main]?.key ?? "other";
  const columns = useMemo(() => columnsOf(spread, unit, tone), [spread, tone]);
  const sort = place.owners ?? "name";
  const roots = useMemo(() => sortRows(hosts, columns, sort), [columns, sort]);
  const chosen = [hosts, ranks, threads]
    .map((owners) => owners.find(({ key }) => key === place.owner))
    .find(Boolean);
  const compared = ranks.length === 1 && threads.length ? threads : ranks;
  const choose = ({ key }: Owner, isPassing = false): void => go({ owner: key }, isPassing);
  const select = ({ ranks: numbers, thread }: Owner): void =>
    go({ ranks: formatSet(numbers), ...(thread !== undefined && { threads: String(thread) }) });
  return (
    <section class="cube-system" aria-label="Spread">
      <h3>
        Where <small>{compared === ranks ? "by rank" : "by thread"}</small>
        <button disabled={!chosen} onClick={() => chosen && select(chosen)}>
          {chosen ? `Select only ${chosen.name}` : "Choose a row to select it"}
        </button>
      </h3>
      <p class="cube-subject" title={node.parent && run.fullName(node.fn)}>
        {node.tally.metric.title} in <code>{node.parent ? node.name : "all code"}</code>
        {node.parent && (of === "self" ? " itself" : " and what it calls")}
      </p>
      <Extremes owners={compared} unit={unit} choose={choose} />
      {compared.length > 1 && (
        <Bars owners={compared} unit={unit} tone={tone} chosen={chosen} choose={choose} />
      )}
      <TreeTable
        label="Nodes, ranks and threads"
        longestFigure={`≈ ${longestFigureOf(node.tally)}`}
        roots={roots}
        childrenOf={({ children }) => sortRows(children, columns, sort)}
        keyOf={({ key }) => key}
        isOpenAtFirst={(_, depth) =>
          depth ? ranks.length === 1 : hosts.length === 1 || ranks.length <= MOST_OPEN
        }
        columns={columns}
        sort={sort}
        setSort={(owners) => go({ owners }, true)}
        trail={trailOf(chosen)}
        choose={choose}
        enter={select}
      />
      {hosts.some(({ isCoarse }) => isCoarse) && (
        <Caveat>
          ≈ To keep the page small, these are in part means over neighbours
          {leeway && !slice.selection.span
            ? `, which differ by up to ${format(leeway, unit)} in a call path`
            : ""}
          . For full detail, select fewer ranks and run <DetailCommand run={run} slice={slice} />
        </Caveat>
      )}
      {ranks.some(({ amount }) => isNaN(amount)) && (
        <Caveat>– This was not measured on that rank, which the mean leaves out.</Caveat>
      )}
    </section>
  );
}

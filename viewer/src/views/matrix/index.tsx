import "./matrix.css";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import {
  gridOf,
  largestOf,
  type Axis,
  type Grid,
  type MatrixPart,
  type Measure,
} from "../../model/matrix";
import { formatSet } from "../../model/number-set";
import { useTheme } from "../../parts/canvas";
import { Caveat, Choices, DetailCommand, Toolbar } from "../../parts/controls";
import { Figure } from "../../parts/figure";
import { Table, type Column } from "../../parts/table";
import { Amount } from "../../parts/table-cells";
import { Intro } from "../code/common";
import type { View, ViewProps } from "../view";
import { CellFigures, Picture, type Cell } from "./picture";
import { Legend, scaleOf } from "./scale";

const MOST_TOP_PAIRS = 100;

interface Pair extends Cell, Record<Measure, number> {
  sender: string;
  receiver: string;
  isCoarse: boolean;
}

function topRanks({ pairs, ranks }: MatrixPart, grid: Grid, measure: Measure): Pair[] {
  return largestOf(grid.pairs, pairs[measure], MOST_TOP_PAIRS).map((n) => ({
    sender: String(ranks[pairs.sender[n]]),
    receiver: String(ranks[pairs.receiver[n]]),
    row: grid.senders.groupOf[pairs.sender[n]],
    column: grid.receivers.groupOf[pairs.receiver[n]],
    bytes: pairs.bytes[n],
    messages: pairs.messages[n],
    isCoarse: false,
  }));
}

function topCells(grid: Grid, measure: Measure): Pair[] {
  const used = [...grid.messages.keys()].filter((cell) => grid.messages[cell]);
  const width = grid.receivers.groups.length;
  return largestOf(used, grid[measure], MOST_TOP_PAIRS).map((cell) => {
    const [row, column] = [Math.floor(cell / width), cell % width];
    const [sender, receiver] = [grid.senders.name(row), grid.receivers.name(column)];
    const [bytes, messages, isCoarse] = [
      grid.bytes[cell],
      grid.messages[cell],
      !!grid.isCoarse[cell],
    ];
    return { row, column, sender, receiver, bytes, messages, isCoarse };
  });
}

const COLUMNS: Column<Pair>[] = [
  { key: "sender", title: "From", width: "minmax(48px, 1fr)", cell: ({ sender }) => sender },
  { key: "receiver", title: "To", width: "minmax(48px, 1fr)", cell: ({ receiver }) => receiver },
  {
    key: "bytes",
    title: "Bytes",
    cell: ({ bytes, isCoarse }) => [
      isCoarse && "≈ ",
      <Amount key="" amount={bytes} unit="bytes" />,
    ],
  },
  {
    key: "messages",
    title: "Messages",
    cell: ({ messages }) => <Amount amount={messages} unit="count" />,
  },
  {
    key: "size",
    title: "Mean size",
    cell: ({ bytes, messages }) => <Amount amount={bytes / messages} unit="bytes" />,
  },
];

const setOf = (ranks: number[]): string => formatSet(ranks.toSorted((a, b) => a - b));
const sumOf = (amounts: Float64Array): number => amounts.reduce((sum, one) => sum + one, 0);

function between({ groups }: Axis, a: number, b: number): string {
  return setOf(groups.slice(Math.min(a, b), Math.max(a, b) + 1).flat());
}

/** The first choice is the one that the URL need not name. */
function Switch(props: ViewProps & { name: string; label: string; choices: [string, string][] }) {
  const { name, choices, place, go } = props;
  const chosen = choices.find(([key]) => key === place[name])?.[0] ?? "";
  return <Choices {...props} chosen={chosen} choose={(key) => go({ [name]: key })} />;
}

function Controls(props: ViewProps & { grid: Grid }): JSX.Element {
  const { place, go, grid } = props;
  const out = { senders: "", receivers: "" };
  const shown = () => setOf([...grid.senders.groups, ...grid.receivers.groups].flat());
  return (
    <Toolbar>
      <Switch
        {...props}
        name="matrix"
        label="Amount"
        choices={[
          ["", "Bytes"],
          ["messages", "Messages"],
        ]}
      />
      <Switch
        {...props}
        name="between"
        label="Between"
        choices={[
          ["", "Ranks"],
          ["nodes", "Nodes"],
        ]}
      />
      <Switch
        {...props}
        name="scale"
        label="Scale"
        choices={[
          ["", "Linear"],
          ["log", "Logarithmic"],
        ]}
      />
      {(place.senders || place.receivers) && (
        <>
          <button onClick={() => go(out)}>Zoom out</button>
          <button onClick={() => go({ ...out, ranks: shown() })}>Select these ranks</button>
        </>
      )}
    </Toolbar>
  );
}

function Caveats({ run, slice, part, grid }: ViewProps & { part: MatrixPart; grid: Grid }) {
  const { span, ranks, threads } = slice.selection;
  return (
    <>
      {span && <Caveat>Messages are not kept over time: these are of the whole run.</Caveat>}
      {threads && <Caveat>Messages are known only by rank: these are of all threads.</Caveat>}
      {(ranks || part.pageRanks) && (
        <Caveat>
          This is only what the selected ranks sent or received, and not what passed between others.
        </Caveat>
      )}
      {grid.isCoarse.includes(1) && (
        <Caveat>
          To keep the page small, only the pairs with most bytes are exact and listed. The others
          are spread evenly over blocks of {part.blockRanks} × {part.blockRanks} ranks. For full
          detail, select fewer ranks and run <DetailCommand run={run} slice={slice} />
        </Caveat>
      )}
    </>
  );
}

function Matrix(props: ViewProps & { part: MatrixPart }): JSX.Element {
  const { part, slice, place, go } = props;
  const { senders = "", receivers = "" } = place;
  const { ranks } = slice.selection;
  const measure = place.matrix === "messages" ? "messages" : "bytes";
  const isByNode = place.between === "nodes";
  const grid = useMemo(
    () => gridOf(part, { ranks, senders, receivers, isByNode }),
    [part, ranks, senders, receivers, isByNode],
  );
  const scale = useMemo(
    () => scaleOf(grid[measure], place.scale === "log"),
    [grid, measure, place.scale],
  );
  const top = useMemo(
    () => (isByNode ? topCells(grid, measure) : topRanks(part, grid, measure)),
    [grid, measure],
  );
  const [pointed, setPointed] = useState<{ grid: Grid; cell: Cell }>();
  const cursor = pointed?.grid === grid ? pointed.cell : undefined;
  const setCursor = (cell: Cell): void => setPointed({ grid, cell });
  const zoom = (corners?: [Cell, Cell]): void =>
    go({
      senders: corners && between(grid.senders, corners[0].row, corners[1].row),
      receivers: corners && between(grid.receivers, corners[0].column, corners[1].column),
    });
  useTheme();
  return (
    <>
      <Controls {...props} grid={grid} />
      <Caveats {...props} grid={grid} />
      {grid.messages.some(Boolean) ? (
        <div class="matrix">
          <Picture {...{ grid, measure, scale, cursor, setCursor, zoom }} />
          <aside>
            <h3 class="matrix-total">
              <Figure amount={sumOf(grid.bytes)} unit="bytes" /> in{" "}
              <Figure amount={sumOf(grid.messages)} unit="count" /> messages
            </h3>
            <Intro>
              Point-to-point and one-sided traffic, without collective calls. Each cell is what its
              row sent to its column
              {!isByNode && grid.senders.groups[0].length * grid.receivers.groups[0].length > 1
                ? `, summed over ${grid.senders.groups[0].length} × ${grid.receivers.groups[0].length} ranks`
                : ""}
              . Grey is for none.
            </Intro>
            <Legend scale={scale} unit={measure === "bytes" ? "bytes" : "count"} />
            <p class="matrix-cursor" role="status">
              {cursor ? (
                <CellFigures grid={grid} cell={cursor} />
              ) : (
                "Point at a cell, and drag to zoom; or use the arrow keys, Enter and Esc."
              )}
            </p>
            <h3>Top pairs, by {measure}</h3>
            <Table
              label="Top pairs"
              longestFigure="1,000,000"
              rows={top}
              columns={COLUMNS}
              chosen={top.findIndex((pair) => pair === cursor)}
              choose={setCursor}
              empty="No pair here is known by itself."
            />
          </aside>
        </div>
      ) : (
        <p class="grid-empty">No message in this selection.</p>
      )}
    </>
  );
}

export const matrixView: View = {
  key: "matrix",
  title: "Messages",
  suits: (run) => !!run.data.matrix,
  Component: (props) => props.run.data.matrix && <Matrix {...props} part={props.run.data.matrix} />,
};

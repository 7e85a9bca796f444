import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { LoopsPart } from "../../model/code";
import type { Unit } from "../../model/data";
import { findFunctions } from "../../model/path-group";
import type { Run } from "../../model/run";
import type { Slice } from "../../model/slice";
import { Caveat, DetailCommand, Toolbar } from "../../parts/controls";
import { sortRows, Table, type Column } from "../../parts/table";
import { Amount, FunctionName } from "../../parts/table-cells";
import type { View, ViewProps } from "../view";
import { Filter, Intro, Links, pathPlace } from "./common";

const TIMES = ["selfS", "scalarS", "vectorS", "memoryS"] as const;
type Loop = { index: number; path: number } & Record<(typeof TIMES)[number], number>;

function sumLoops({ path, cells }: LoopsPart, { threads }: Slice) {
  const loops = Array.from(path, (path, index): Loop => ({
    index,
    path,
    selfS: 0,
    scalarS: 0,
    vectorS: 0,
    memoryS: 0,
  }));
  let isCoarse = false;
  cells.loop.forEach((loop, n) => {
    const share = threads.share(cells.first[n], cells.count[n]);
    isCoarse ||= share > 0 && share < 1;
    if (share) for (const key of TIMES) loops[loop][key] += share * cells[key][n];
  });
  return { loops: loops.filter(({ selfS }) => selfS > 0), isCoarse };
}

function columnsOf(run: Run, part: LoopsPart): Column<Loop>[] {
  const figure = (title: string, meaning: string, unit: Unit, of: (loop: Loop) => number) => ({
    key: title.toLowerCase(),
    title,
    meaning,
    cell: (loop: Loop) => <Amount amount={of(loop)} unit={unit} />,
    order: of,
  });
  const limitOf = ({ index }: Loop): string => part.limits[part.limit[index]];
  return [
    {
      key: "name",
      title: "Loop",
      width: "minmax(220px, 1fr)",
      cell: ({ path }) => (
        <>
          <FunctionName run={run} path={path} />
          <span class="code-place">{run.lineOf(path)}</span>
        </>
      ),
      order: ({ path }) => run.shortName(run.data.paths.function[path]).toLowerCase(),
    },
    figure("Self", "Compute, without the loops inside it.", "seconds", (loop) => loop.selfS),
    figure("Scalar", "Its time in scalar arithmetic.", "share", (l) => l.scalarS / l.selfS),
    figure("Vector", "Its time in vector arithmetic.", "share", (l) => l.vectorS / l.selfS),
    figure("Memory", "Its time in loads and stores.", "share", (l) => l.memoryS / l.selfS),
    {
      key: "bits",
      title: "Bits",
      meaning: "The width of its arithmetic, and of the CPU's vectors.",
      cell: ({ index }) =>
        part.bits[index] ? `${part.bits[index]}/${part.cpuBits[index] || "–"}` : "–",
      order: ({ index }) => part.bits[index] || NaN,
    },
    figure(
      "Walks",
      "An estimate of the memory that it goes through.",
      "bytes",
      ({ index }) => part.footprintBytes[index] || NaN,
    ),
    { key: "limit", title: "Held back by", width: "150px", cell: limitOf, order: limitOf },
  ];
}

function LoopsTable(props: ViewProps & { part: LoopsPart }): JSX.Element {
  const { run, slice, place, go, part } = props;
  const columns = useMemo(() => columnsOf(run, part), [run, part]);
  const { loops, isCoarse } = useMemo(() => sumLoops(part, slice), [part, slice]);
  const sort = place.loops ?? "self";
  const rows = useMemo(() => {
    const matches = findFunctions(run, place.find);
    const kept = loops.filter(({ path }) => matches?.[run.data.paths.function[path]] ?? true);
    return sortRows(kept, columns, sort);
  }, [loops, place.find, sort]);
  // Without lines, the loops of one function have the same path.
  const path = run.pathOf(place.path);
  const near = rows.filter(
    (loop) =>
      run.data.paths.function[loop.path] === run.data.paths.function[path] &&
      run.lineOf(loop.path) === run.lineOf(path),
  );
  const chosen = near.find(({ index }) => String(index) === place.loop) ?? near.at(0);
  return (
    <>
      <Toolbar>
        <Filter {...props} label="Filter by function" />
        {chosen && <Links {...props} path={chosen.path} />}
      </Toolbar>
      {slice.selection.span && (
        <Caveat>Loops are not kept over time: these figures are of the whole run.</Caveat>
      )}
      {slice.threads.count < run.threadCount && (
        <Caveat>Bits, Walks and Held back by are of all ranks and threads.</Caveat>
      )}
      {isCoarse && (
        <Caveat>
          To keep the page small, some times are means over more ranks than are selected. For full
          detail: <DetailCommand run={run} slice={slice} />
        </Caveat>
      )}
      <Table
        label="Loops"
        longestFigure="1,000,000 s"
        rows={rows}
        columns={columns}
        sort={sort}
        setSort={(loops) => go({ loops }, true)}
        chosen={chosen ? rows.indexOf(chosen) : -1}
        choose={({ path, index }, isPassing) =>
          go({ ...pathPlace(path), loop: String(index) }, isPassing)
        }
        enter={({ path }) => go({ ...pathPlace(path), view: "source" })}
        empty={place.find ? "No match in this selection." : undefined}
      />
      <Intro>
        The compute time of each loop, without the loops inside it. Scalar, vector and memory are
        shares of that time. Bits is the width that it uses of the CPU's vectors, and Walks the
        memory that it goes through. Click a heading to sort; Enter shows a loop's source.
      </Intro>
    </>
  );
}

export const loopsView: View = {
  key: "loops",
  title: "Loops",
  suits: (run) => !!run.data.loops,
  Component: (props) =>
    props.run.data.loops ? <LoopsTable {...props} part={props.run.data.loops} /> : null,
};

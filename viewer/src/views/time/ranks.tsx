import type { JSX } from "preact";
import { useCallback, useMemo } from "preact/hooks";
import type { TimePart } from "../../model/data";
import { format } from "../../model/format";
import { formatSet } from "../../model/number-set";
import { chosenRows, type Row } from "../../model/over-time";
import { Canvas, type Surface } from "../../parts/canvas";
import { hideTip, showTip } from "../../parts/tip";
import type { ViewProps } from "../view";

/** The activity with the largest share of a point; -1 if nothing was recorded. */
function mainActivity({ activities }: TimePart, at: number): number {
  let main = -1;
  for (let activity = 0, most = 0; activity < activities.length; activity++) {
    const share = activities[activity]?.[at] ?? 0;
    if (share > most) [main, most] = [activity, share];
  }
  return main;
}

/** Ranks down and time across. `bin` is the one under the cursor. */
export function RankPicture(props: ViewProps & { time: TimePart; bin?: number }): JSX.Element {
  const { run, slice, time, bin, go } = props;
  const whole = run.data.run;
  const rows = useMemo(() => chosenRows(slice, time), [slice.selection.ranks]);
  const rowPx = Math.max(1, Math.min(16, Math.floor(192 / rows.length)));
  const ranksOf = ({ first, count }: Row) => run.data.threads.ranks.subarray(first, first + count);
  const rowAt = (event: MouseEvent): Row | undefined => rows[Math.floor(event.offsetY / rowPx)];

  const draw = useCallback(
    ({ context, width, colour }: Surface) => {
      const xs = time.edgesS.map((atS) =>
        Math.round((width * (atS - whole.fromS)) / (whole.toS - whole.fromS)),
      );
      rows.forEach((row, y) => {
        const mains = Array.from(xs.subarray(1), (_, x) => mainActivity(time, row.at + x));
        for (let x = 0, end = 1; x < mains.length; x = end++) {
          while (mains[end] === mains[x]) end++;
          if (mains[x] < 0) continue;
          context.fillStyle = colour(whole.activities[mains[x]].key);
          context.fillRect(xs[x], y * rowPx, xs[end] - xs[x], rowPx - +(rowPx > 5));
        }
      });
    },
    [rows],
  );

  function describe(event: PointerEvent): void {
    const row = rowAt(event);
    if (!row || bin === undefined) return hideTip();
    const main = mainActivity(time, row.at + bin);
    const share = time.activities[main]?.[row.at + bin];
    const doing = share && `${whole.activities[main].title} ${format(share, "share")}`;
    const who = `${row.count > 1 ? "Ranks" : "Rank"} ${formatSet(ranksOf(row))}`;
    showTip(event, `${who}: ${doing ?? "not recorded"}`);
  }

  function choose(event: MouseEvent): void {
    const row = rowAt(event);
    if (row) go({ ranks: formatSet(ranksOf(row)) });
  }

  const every = Math.ceil(16 / rowPx);
  return (
    <div class="time-ranks">
      <div>
        {rows.map(
          (row, y) =>
            y % every === 0 && (
              <small key={y} style={{ top: y * rowPx }}>
                {ranksOf(row)[0]}
              </small>
            ),
        )}
      </div>
      <Canvas
        height={rows.length * rowPx}
        label="The main activity of each rank over time"
        draw={draw}
        onPointerMove={describe}
        onPointerLeave={hideTip}
        onClick={choose}
      />
    </div>
  );
}

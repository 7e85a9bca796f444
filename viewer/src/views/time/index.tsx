// Activity and metrics over time, with their spread across ranks.
import "./time.css";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Series, TimePart } from "../../model/data";
import { format } from "../../model/format";
import {
  activityBands,
  chosenRows,
  integrate,
  seriesSpread,
  summarise,
} from "../../model/over-time";
import { Caveat, DetailCommand } from "../../parts/controls";
import { Figure } from "../../parts/figure";
import { SpanPicker } from "../../parts/span-picker";
import type { View, ViewProps } from "../view";
import { Hottest } from "./hottest";
import { Plot, type Layer } from "./plot";
import { RankPicture } from "./ranks";

type TimeProps = ViewProps & { time: TimePart };

interface ChartProps extends TimeProps {
  /** The seconds of each bin that the figures beside the chart are of. */
  binsS: Float64Array;
}

function Activities({ run, slice, time, binsS }: ChartProps): JSX.Element {
  const { activities } = run.data.run;
  const bands = useMemo(() => activityBands(slice, time), [slice.selection.ranks]);
  const layers = useMemo(
    () =>
      bands
        .map(({ activity, top }): Layer => ({
          values: top,
          colour: activities[activity].key,
          kind: "area",
        }))
        .reverse(),
    [bands],
  );
  const spentS = bands.map(({ share }) => integrate(share, binsS)[0]);
  const allS = spentS.reduce((sum, partS) => sum + partS);
  return (
    <div class="time-row">
      <div>
        <h3>
          Activity <small>of the mean main thread</small>
        </h3>
        {bands.map(({ activity }, n) => {
          const { key, title, meaning } = activities[activity];
          return (
            <p key={key} class="time-figures legend" data-activity={key} title={meaning}>
              <span>
                <i class={key} />
                {title}
              </span>
              <Figure amount={allS ? spentS[n] : NaN} unit="seconds" />
              <Figure amount={spentS[n] / allS} unit="share" />
            </p>
          );
        })}
      </div>
      <Plot
        run={run}
        edgesS={time.edgesS}
        layers={layers}
        unit="share"
        label="Activity over time"
        height={176}
        hasTimes
      />
    </div>
  );
}

function SeriesChart({ run, slice, time, binsS, series }: ChartProps & { series: Series }) {
  const { key, title, unit, activity } = series;
  const spread = useMemo(() => seriesSpread(slice, time, series), [slice.selection.ranks]);
  const layers = useMemo((): Layer[] => {
    const colour = run.data.run.activities[activity].key;
    return [
      { values: spread.most, colour, kind: "range" },
      { values: spread.least, colour, kind: "floor" },
      { values: spread.mean, colour, kind: "line" },
    ];
  }, [spread]);
  const hasTimes = series === time.series.at(-1);
  const height = (time.series.length > 2 ? 62 : 160) + (hasTimes ? 15 : 0);
  return (
    <div class="time-row" data-series={key}>
      <div>
        <h3>{title}</h3>
        <p class="time-figures">
          {summarise(spread, binsS).map((amount, n) => (
            <span key={n}>
              <small>{["min", "mean", "max"][n]}</small>
              <Figure amount={amount} unit={unit} />
            </span>
          ))}
        </p>
      </div>
      <Plot
        {...{ run, layers, unit, height, hasTimes }}
        edgesS={time.edgesS}
        label={`${title} over time`}
      />
    </div>
  );
}

function Charts(props: TimeProps): JSX.Element {
  const { run, slice, time } = props;
  const { edgesS } = time;
  const [cursorS, setCursorS] = useState<number>();
  const after = cursorS === undefined ? -1 : edgesS.findIndex((edgeS) => edgeS > cursorS);
  const bin = after > 0 ? after - 1 : undefined;
  const binsS = slice
    .binShares(edgesS)
    .map((share, n) => (bin === undefined ? share : +(n === bin)) * (edgesS[n + 1] - edgesS[n]));
  const { fromS, toS } =
    bin === undefined
      ? (slice.selection.span ?? run.data.run)
      : { fromS: edgesS[bin], toS: edgesS[bin + 1] };
  const hasActivities = time.activities.some(Boolean);
  return (
    <>
      <p class="time-lead">
        <b>
          {format(fromS, "seconds")} to {format(toS, "seconds")}
        </b>
        Drag over a chart to narrow every view to a span; double-click for the whole run.
        {slice.ranks.count > 1 &&
          " Lines are the mean, and bands run from the lowest rank to the highest."}
      </p>
      <SpanPicker
        {...props}
        class="time-charts"
        label="Charts over time"
        cursorS={cursorS}
        point={setCursorS}
      >
        {hasActivities && <Activities {...props} binsS={binsS} />}
        {hasActivities && run.rankCount > 1 && (
          <div class="time-row">
            <div>
              <h3>Ranks</h3>
              <small>What each did most. Click to select.</small>
            </div>
            <RankPicture {...props} bin={bin} />
          </div>
        )}
        {time.series.map((series) => (
          <SeriesChart key={series.key} {...props} binsS={binsS} series={series} />
        ))}
      </SpanPicker>
    </>
  );
}

function TimeView(props: ViewProps): JSX.Element {
  const { run, slice } = props;
  const { time, metrics } = run.data;
  if (!time || !slice.ranks.count) return <Caveat>No rank is selected.</Caveat>;
  const rows = chosenRows(slice, time);
  return (
    <>
      {slice.selection.threads && (
        <Caveat>The charts are of ranks, whichever threads are selected.</Caveat>
      )}
      {rows.some(({ count }) => count > 1) && (
        <Caveat>
          To keep the page small, neighbouring ranks share their figures, {time.rowStarts[1]} at a
          time. For more detail, select fewer and run <DetailCommand run={run} slice={slice} />
        </Caveat>
      )}
      <Charts {...props} time={time} />
      {metrics.length > 0 && <Hottest {...props} />}
    </>
  );
}

export const time: View = {
  key: "time",
  title: "Time",
  suits: ({ data }) =>
    !!data.time && (data.time.series.length > 0 || data.time.activities.some(Boolean)),
  Component: TimeView,
};

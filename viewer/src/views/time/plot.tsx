import "uplot/dist/uPlot.min.css";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import type { Unit } from "../../model/data";
import { format } from "../../model/format";
import type { Run } from "../../model/run";
import { coloursOf, useTheme, useWidth } from "../../parts/canvas";

/** Beside each chart. time.css has the same. */
const [LEFT_PX, RIGHT_PX] = [72, 20];
const POWERS_OF_TWO = Array.from({ length: 60 }, (_, power) => 2 ** power);

/** A step for each bin. Later layers lie over earlier ones. */
export interface Layer {
  values: Float64Array;
  colour: string;
  /** An area down to zero, a pale area down to the next layer, that layer, or a line. */
  kind: "area" | "range" | "floor" | "line";
}

interface Props {
  run: Run;
  edgesS: Float64Array;
  layers: Layer[];
  unit: Unit;
  label: string;
  height: number;
  hasTimes: boolean;
}

/** Without the zeros that only show precision. */
const tick = (amount: number, unit: Unit) =>
  format(amount, unit).replace(/\.0+(?!\d)|(?<=\.\d*[1-9])0+(?!\d)/, "");

function axesOf({ unit, hasTimes }: Props, element: HTMLElement): uPlot.Axis[] {
  const colour = coloursOf(element);
  const both = {
    stroke: colour("faint"),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    grid: { stroke: colour("rule"), width: 1 },
    ticks: { show: false },
  };
  return [
    {
      ...both,
      size: hasTimes ? 22 : 0,
      space: 90,
      values: (_, times) => times.map((atS) => (hasTimes ? `${atS} s` : "")),
    },
    {
      ...both,
      size: LEFT_PX,
      space: 20,
      incrs: unit.startsWith("byte") ? POWERS_OF_TWO : undefined,
      values: (_, amounts) => amounts.map((amount) => tick(amount, unit)),
    },
  ];
}

function optionsOf(props: Props, element: HTMLElement, width: number): uPlot.Options {
  const { run, layers, unit, height, hasTimes } = props;
  const colour = coloursOf(element);
  const series = layers.map(({ kind, colour: name }) => ({
    paths: uPlot.paths.stepped?.({ align: 1 }),
    points: { show: false },
    width: kind === "line" ? 1.5 : 0,
    stroke: colour(name),
    fill: kind === "area" ? colour(name) : undefined,
  }));
  return {
    width,
    height,
    padding: [7, RIGHT_PX, hasTimes ? 0 : 7, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, range: [run.data.run.fromS, run.data.run.toS] },
      y: { range: (_, __, most) => [0, unit === "share" ? 1 : 1.05 * most || 1] },
    },
    axes: axesOf(props, element),
    series: [{}, ...series],
    bands: layers.flatMap((layer, n): uPlot.Band[] =>
      layer.kind === "range" ? [{ series: [n + 1, n + 2], fill: `${colour(layer.colour)}48` }] : [],
    ),
  };
}

function stepsOf({ edgesS, layers }: Props): uPlot.AlignedData {
  const steps = layers.map(({ values }) =>
    Array.from(edgesS, (_, edge) => {
      const value = values[Math.min(edge, values.length - 1)];
      return Number.isNaN(value) ? null : value;
    }),
  );
  return [edgesS, ...steps];
}

/**
 * A chart over the whole run, of whose layers only the values may change. The view lays one cursor
 * and the selection over all charts.
 */
export function Plot(props: Props): JSX.Element {
  const { layers, label, height } = props;
  const box = useRef<HTMLDivElement>(null);
  const width = useWidth(box);
  const theme = useTheme();
  const plot = useRef<uPlot>();
  useLayoutEffect(() => {
    if (!box.current || !width) return;
    const options = optionsOf(props, box.current, width);
    const made = (plot.current = new uPlot(options, stepsOf(props), box.current));
    return () => (made.destroy(), (plot.current = undefined));
  }, [width, theme]);
  useLayoutEffect(() => plot.current?.setData(stepsOf(props)), [layers]);
  return <div ref={box} class="time-plot" role="img" aria-label={label} style={{ height }} />;
}

// What narrows every view: a span of time, ranks and threads.
import type { JSX } from "preact";
import { useCallback, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { formatSet, parseSet } from "../model/number-set";
import { activityBands, seriesSpread, shortTime } from "../model/over-time";
import { isNarrowed, WHOLE_RUN } from "../model/place";
import { Canvas, type Surface } from "../parts/canvas";
import { SpanPicker } from "../parts/span-picker";
import type { ViewProps } from "../views/view";

/** Activities where the run has them, and else its first series, such as the heap. */
function Strip({ run, slice }: ViewProps): JSX.Element {
  const draw = useCallback(
    ({ context, width, height, colour }: Surface) => {
      const { time, run: whole } = run.data;
      if (!time) return;
      let bands = activityBands(slice, time).map(({ activity, top }) => ({ activity, top }));
      if (!bands.length && time.series.length) {
        const { mean } = seriesSpread(slice, time, time.series[0]);
        const most = Math.max(...mean.filter(Number.isFinite));
        bands = [{ activity: time.series[0].activity, top: mean.map((level) => level / most) }];
      }
      const xs = time.edgesS.map((atS) =>
        Math.round((width * (atS - whole.fromS)) / (whole.toS - whole.fromS)),
      );
      for (const { activity, top } of bands.reverse()) {
        context.fillStyle = colour(whole.activities[activity].key);
        top.forEach((share, bin) =>
          context.fillRect(xs[bin], height, xs[bin + 1] - xs[bin], -share * height),
        );
      }
    },
    [run, slice],
  );
  return <Canvas height={26} label="The run over time" draw={draw} />;
}

interface FieldProps extends Pick<ViewProps, "place"> {
  label: string;
  text: string;
  placeholder: string;
  /** What is wrong with a text, or nothing. */
  check(text: string): string | undefined;
  accept(text: string): void;
}

function Field({ place, label, text, placeholder, check, accept }: FieldProps): JSX.Element {
  const [typed, setTyped] = useState(text);
  const [entered, setEntered] = useState(text);
  // What was refused goes away with the next step.
  useLayoutEffect(() => (setTyped(text), setEntered(text)), [place]);
  const problem = entered ? check(entered) : undefined;
  function enter(value: string): void {
    setEntered(value);
    if (!value || !check(value)) accept(value);
  }
  return (
    <span class="frame-field">
      <label>
        {label}
        <input
          value={typed}
          placeholder={placeholder}
          spellcheck={false}
          aria-invalid={!!problem}
          onInput={(event) => setTyped(event.currentTarget.value)}
          onChange={(event) => enter(event.currentTarget.value.trim())}
        />
      </label>
      {problem && <span role="alert">{problem}</span>}
    </span>
  );
}

function SetField(props: ViewProps & { name: "ranks" | "threads"; numbers: Uint32Array }) {
  const { name, numbers, place, go } = props;
  const all = useMemo(() => formatSet(Uint32Array.from(new Set(numbers)).sort()), [numbers]);
  function check(text: string): string | undefined {
    const has = parseSet(text);
    if (!has) return `That is no set of ${name}. Write numbers and ranges, such as 0-3,7.`;
    return numbers.some(has) ? undefined : `There are no such ${name} here, only ${all}.`;
  }
  if (numbers.every((number) => number === numbers[0]) && !place[name]) return null;
  return (
    <Field
      place={place}
      label={name === "ranks" ? "Ranks" : "Threads"}
      text={place[name] ?? ""}
      placeholder={all}
      check={check}
      accept={(text) => go({ [name]: text.replace(/\s/g, "") })}
    />
  );
}

function SpanFields({ run, slice, place, go }: ViewProps): JSX.Element {
  const whole = run.data.run;
  const { span } = slice.selection;
  const [first, last] = [whole.fromS, whole.toS].map((atS) => shortTime(run, atS));
  const [from, to] = span ? [`${span.fromS}`, `${span.toS}`] : [first, last];
  const numberOf = (text: string) => Number(text.replace(/\s*s$/, "") || NaN);
  const within = (leastS: number, mostS: number) => (text: string) =>
    numberOf(text) > leastS && numberOf(text) < mostS
      ? undefined
      : `Give seconds from ${first} to ${last}, with the start before the end.`;
  function select(fromText: string, toText: string): void {
    const isWhole = fromText === first && toText === last;
    go(
      isWhole ? { from: "", to: "" } : { from: `${numberOf(fromText)}`, to: `${numberOf(toText)}` },
    );
  }
  return (
    <>
      <Field
        place={place}
        label="From"
        text={span ? `${from} s` : ""}
        placeholder={`${first} s`}
        check={within(-Number.MIN_VALUE, Math.min(Number(to), whole.toS))}
        accept={(text) => select(text || first, to)}
      />
      <Field
        place={place}
        label="To"
        text={span ? `${to} s` : ""}
        placeholder={`${last} s`}
        check={within(Math.max(Number(from), whole.fromS), Infinity)}
        accept={(text) => select(from, text || last)}
      />
    </>
  );
}

export function SelectionBar(props: ViewProps): JSX.Element | null {
  const { run, slice, place, go } = props;
  const { threads, run: whole } = run.data;
  const isSelected = isNarrowed(slice.selection) || place.ranks || place.threads;
  if (!(whole.toS > whole.fromS) && threads.ranks.length <= 1 && !isSelected) return null;
  return (
    <div class="frame-bar" role="group" aria-label="Selection">
      {whole.toS > whole.fromS && (
        <>
          <SpanPicker {...props} class="frame-strip" label="Span of time">
            <Strip {...props} />
          </SpanPicker>
          <SpanFields {...props} />
        </>
      )}
      <SetField {...props} name="ranks" numbers={threads.ranks} />
      <SetField {...props} name="threads" numbers={threads.number} />
      <button disabled={!isSelected} onClick={() => go(WHOLE_RUN)}>
        Reset
      </button>
    </div>
  );
}

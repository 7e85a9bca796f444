import type { JSX } from "preact";
import { hottestFunctions } from "../../model/path-group";
import { Caveat, TallyCaveats } from "../../parts/controls";
import { Figure } from "../../parts/figure";
import { ViewLink } from "../../parts/link";
import type { ViewProps } from "../view";

const MOST_ROWS = 10;

/** The functions with the most of the run's first metric, which is time where that was measured. */
export function Hottest({ run, slice, place }: ViewProps): JSX.Element {
  const { paths, metrics, run: whole } = run.data;
  const tally = slice.tally(metrics[0]);
  const { key: metric, title, unit } = tally.metric;
  const rows = hottestFunctions(run, tally, MOST_ROWS);
  return (
    <section class="time-hottest">
      <div class="heading">
        <h3>{unit === "seconds" ? "What ran most" : title}</h3>
        <p>In each function itself, summed over the selected ranks and threads.</p>
      </div>
      {!rows.length && <Caveat>Nothing was recorded in this selection.</Caveat>}
      <table>
        <tbody>
          {rows.map(([fn, group]) => {
            const path = group.heaviest("self");
            const to = { path: `${path}`, metric };
            return (
              <tr key={fn}>
                <td class="code" title={run.fullName(fn)}>
                  {run.shortName(fn)}
                </td>
                <td class="place">{run.lineOf(paths.linePath[path])}</td>
                <td class="number">
                  <Figure amount={group.self} unit={unit} />
                </td>
                <td class="number">
                  <Figure amount={group.self / tally.total[0]} unit="share" />
                </td>
                <td class="split">
                  <div class="bar">
                    {group
                      .split("self")
                      .map(
                        (amount, activity) =>
                          amount > 0 && (
                            <i
                              key={activity}
                              class={whole.activities[activity].key}
                              title={whole.activities[activity].title}
                              style={{ width: `${(100 * amount) / rows[0][1].self}%` }}
                            />
                          ),
                      )}
                  </div>
                </td>
                <td class="number">
                  {paths.linePath[path] > 0 && (
                    <ViewLink run={run} place={place} to={{ view: "source", ...to }} />
                  )}
                </td>
                <td class="number">
                  <ViewLink run={run} place={place} to={{ view: "flame", ...to }} />
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      <TallyCaveats run={run} slice={slice} tally={tally} />
    </section>
  );
}

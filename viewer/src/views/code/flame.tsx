import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { amountsThrough, findFunctions } from "../../model/path-group";
import { MetricChooser, TallyCaveats, Toolbar } from "../../parts/controls";
import { Figure } from "../../parts/figure";
import { Flame } from "../../parts/flame";
import type { View, ViewProps } from "../view";
import { Direction, Filter, hasMetrics, Intro, Links, WholeLegend } from "./common";

function FlameView(props: ViewProps): JSX.Element {
  const { run, slice, place } = props;
  const tally = slice.tally(run.metric(place.metric));
  const isInverted = place.flame === "inverted";
  const path = run.pathOf(place.path);
  const found = useMemo(() => {
    const matches = findFunctions(run, place.find);
    return matches && amountsThrough(run, tally, matches)[0];
  }, [run, tally, place.find]);
  return (
    <>
      <Toolbar>
        <MetricChooser {...props} />
        <Direction {...props} name="flame" other={["inverted", "Inverted"]} />
        <Filter {...props} label="Search functions" />
        {found !== undefined && (
          <span role="status" class="code-found">
            {found > 0 ? (
              <>
                <Figure amount={found} unit={tally.metric.unit} /> in or under the matches,{" "}
                <Figure amount={found / tally.total[0]} unit="share" /> of all
              </>
            ) : (
              "No match in this selection"
            )}
          </span>
        )}
        {path > 0 && <Links {...props} path={path} />}
        <WholeLegend run={run} tally={tally} />
      </Toolbar>
      <TallyCaveats {...props} tally={tally} />
      <Flame {...props} tally={tally} isInverted={isInverted} />
      <Intro>
        {isInverted
          ? "Each box of the second row is a function, as wide as its own share, with its callers under it."
          : "Each box is a function, as wide as its share, with what it calls under it."}{" "}
        Slanted names are of run-time libraries, and the strip under a name splits its amount by
        activity. Click a box to zoom; or use the arrow keys, Enter and Backspace.
      </Intro>
    </>
  );
}

export const flameView: View = {
  key: "flame",
  title: "Flame graph",
  suits: hasMetrics,
  Component: FlameView,
};

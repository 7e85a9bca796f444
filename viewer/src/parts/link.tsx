import type { JSX } from "preact";
import { remembered } from "../model/path-group";
import { hashOf, type Place } from "../model/place";
import type { Run } from "../model/run";
import { VIEWS } from "../views";
import type { View, ViewProps } from "../views/view";

/** The views that have something to show of a run. */
export const viewsOf = remembered((run: Run): View[] => VIEWS.filter((view) => view.suits(run)));

/** Leads to another view with the same selection. It is left out if the run has no such view. */
export function ViewLink(props: Pick<ViewProps, "run" | "place"> & { to: Place }): JSX.Element {
  const view = viewsOf(props.run).find(({ key }) => key === props.to.view);
  const href = hashOf({ ...props.place, ...props.to });
  return (
    <>
      {view && (
        <a class="link" href={href}>
          {view.title}
        </a>
      )}
    </>
  );
}

import type { FunctionComponent } from "preact";
import type { Place } from "../model/place";
import type { Run } from "../model/run";
import type { Slice } from "../model/slice";

export interface ViewProps {
  run: Run;
  slice: Slice;
  place: Place;
  /** Changes some keys of the place. The back button undoes it, unless it `isPassing`. */
  go(changes: Place, isPassing?: boolean): void;
}

export interface View {
  /** In the URL. */
  key: string;
  title: string;
  suits(run: Run): boolean;
  Component: FunctionComponent<ViewProps>;
}

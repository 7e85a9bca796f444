// Where the reader is: the view, the selection and each view's own choices. The URL holds it all.

import { parseSet } from "./number-set";

export interface Span {
  fromS: number;
  toS: number;
}

/** What narrows every view. */
export interface Selection {
  span?: Span;
  /** Such as "0-3,7"; empty for all. */
  ranks: string;
  /** The same, of the threads' numbers within their rank. */
  threads: string;
}

/**
 * The keys that all views share are `view`, `from`, `to`, `ranks`, `threads`, `metric`, and `path`
 * for the call path that is looked at. A view may add its own.
 */
export type Place = Readonly<Record<string, string | undefined>>;

export function placeOfUrl(): Place {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** An empty or undefined value takes its key out. */
export function hashOf(place: Place): string {
  const pairs = Object.entries(place).filter((pair): pair is [string, string] => !!pair[1]);
  return `#${new URLSearchParams(pairs)}`;
}

/** What makes no sense selects everything. A span with one end has the run's for the other. */
export function selectionOf(place: Place, whole: Span): Selection {
  const [fromS, toS] =
    place.from || place.to
      ? [Number(place.from || whole.fromS), Number(place.to || whole.toS)]
      : [NaN, NaN];
  const setOf = (text = "") => (parseSet(text) ? text.trim() : "");
  return {
    span: toS > fromS && Number.isFinite(toS - fromS) ? { fromS, toS } : undefined,
    ranks: setOf(place.ranks),
    threads: setOf(place.threads),
  };
}

export const WHOLE_RUN: Place = { from: "", to: "", ranks: "", threads: "" };

export function isNarrowed({ span, ranks, threads }: Selection): boolean {
  return !!(span || ranks || threads);
}

// Where the reader is: the view, the selection and each view's own choices. The URL holds it all.

/** What narrows every view. */
export interface Selection {
  span?: { fromS: number; toS: number };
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

export function selectionOf(place: Place): Selection {
  const [fromS, toS] = [Number(place.from), Number(place.to)];
  return {
    span: toS > fromS ? { fromS, toS } : undefined,
    ranks: place.ranks ?? "",
    threads: place.threads ?? "",
  };
}

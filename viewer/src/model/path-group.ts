// Sums over sets of call paths, in which a recursive call counts once.
import type { Run } from "./run";
import type { Tally } from "./slice";

/** Keeps what is worked out from an object for as long as that lives. */
export function remembered<Key extends object, Rest extends unknown[], Value>(
  make: (key: Key, ...rest: Rest) => Value,
): (key: Key, ...rest: Rest) => Value {
  const known = new WeakMap<Key, Value>();
  return (key, ...rest) => {
    let value = known.get(key);
    if (value === undefined) known.set(key, (value = make(key, ...rest)));
    return value;
  };
}

/** Adds to the amount of each path those of all the paths under it, and gives the array back. */
export function sumCallees(run: Run, amounts: Float64Array): Float64Array {
  const { parent } = run.data.paths;
  for (let path = amounts.length - 1; path > 0; path--) amounts[parent[path]] += amounts[path];
  return amounts;
}

/** The paths depth first: one and all under it are `paths` from `start[path]` up to `end[path]`. */
export const depthFirst = remembered((run: Run) => {
  const sizes = sumCallees(run, new Float64Array(run.pathCount).fill(1));
  const [paths, start, end] = [0, 1, 2].map(() => new Uint32Array(run.pathCount));
  const { parent } = run.data.paths;
  end[0] = 1;
  for (let path = 1; path < run.pathCount; path++) {
    start[path] = end[parent[path]];
    end[parent[path]] += sizes[path];
    end[path] = start[path] + 1;
    paths[start[path]] = path;
  }
  return { paths, start, end };
});

const totalByActivity = remembered((tally: Tally, run: Run) =>
  tally.selfByActivity.map((amounts) => amounts && sumCallees(run, amounts.slice())),
);

function splitOf(byActivity: (Float64Array | undefined)[], paths: number[]): number[] {
  return Array.from(byActivity, (amounts) => (amounts ? sumOf(amounts, paths) : 0));
}

function sumOf(amounts: Float64Array, paths: number[]): number {
  let sum = 0;
  for (let n = 0; n < paths.length; n++) sum += amounts[paths[n]];
  return sum;
}

/** Of paths that come depth first, those that lie under none of the others. */
const outermostOf = remembered((paths: number[], run: Run) => {
  const { start, end } = depthFirst(run);
  let passed = 0;
  return paths.filter((path) => start[path] >= passed && (passed = end[path]));
});

/** Paths that have something in common, such as their function. Sums are made when first needed. */
export class PathGroup {
  private knownSelf?: number;
  private knownTotal?: number;

  constructor(
    readonly run: Run,
    readonly tally: Tally,
    /** Depth first. */
    readonly paths: number[],
  ) {}

  get outermost(): number[] {
    return this.paths.length > 1 ? outermostOf(this.paths, this.run) : this.paths;
  }

  get self(): number {
    return (this.knownSelf ??= sumOf(this.tally.self, this.paths));
  }

  get total(): number {
    return (this.knownTotal ??= sumOf(this.tally.total, this.outermost));
  }

  /** The path that stands for the group in a URL. */
  heaviest(by: "self" | "total" = "total"): number {
    const amounts = this.tally[this[by] > 0 ? by : "total"];
    return this.paths.reduce((best, path) => (amounts[path] > amounts[best] ? path : best));
  }

  /** By activity. */
  split(of: "self" | "total"): number[] {
    return of === "self"
      ? splitOf(this.tally.selfByActivity, this.paths)
      : splitOf(totalByActivity(this.tally, this.run), this.outermost);
  }
}

/** Sorts paths into lists by a key, and leaves out those that have none. */
export function listPaths(
  paths: ArrayLike<number>,
  keyOf: (path: number) => number | undefined,
): Map<number, number[]> {
  const lists = new Map<number, number[]>();
  for (let n = 0; n < paths.length; n++) {
    const key = paths[n] ? keyOf(paths[n]) : undefined;
    if (key === undefined) continue;
    const list = lists.get(key);
    if (list) list.push(paths[n]);
    else lists.set(key, [paths[n]]);
  }
  return lists;
}

export function hasAmount({ total }: Tally, paths: number[]): boolean {
  for (let n = 0; n < paths.length; n++) if (total[paths[n]] > 0) return true;
  return false;
}

/** Of the lists that have any amount. */
export function groupsOf(
  run: Run,
  tally: Tally,
  lists: Map<number, number[]>,
): Map<number, PathGroup> {
  const groups = new Map<number, PathGroup>();
  lists.forEach((paths, key) => {
    if (hasAmount(tally, paths)) groups.set(key, new PathGroup(run, tally, paths));
  });
  return groups;
}

/** The paths must come depth first. */
export function groupPaths(
  run: Run,
  tally: Tally,
  paths: ArrayLike<number>,
  keyOf: (path: number) => number | undefined,
): Map<number, PathGroup> {
  return groupsOf(run, tally, listPaths(paths, keyOf));
}

export const pathsByFunction = remembered((run: Run) =>
  listPaths(depthFirst(run).paths, (path) => run.data.paths.function[path]),
);

export function groupByFunction(run: Run, tally: Tally): Map<number, PathGroup> {
  return groupsOf(run, tally, pathsByFunction(run));
}

/** The functions with most in themselves, in order. It is far quicker than to sort them all. */
export function hottestFunctions(run: Run, tally: Tally, most: number): [number, PathGroup][] {
  const { function: functionOf, functionNames } = run.data.paths;
  const sums = new Float64Array(functionNames.length);
  for (let path = 1; path < run.pathCount; path++) sums[functionOf[path]] += tally.self[path];
  const least = sums.toSorted().at(-most) ?? 0;
  return [...sums.keys()]
    .filter((fn) => sums[fn] > 0 && sums[fn] >= least)
    .sort((a, b) => sums[b] - sums[a])
    .slice(0, most)
    .map((fn) => [fn, new PathGroup(run, tally, pathsByFunction(run).get(fn) ?? [])]);
}

const lowerNames = remembered((run: Run) =>
  run.data.paths.functionNames.map((name, fn) => `${name}\n${run.shortName(fn)}`.toLowerCase()),
);

/** For each function, whether its name holds the text; undefined if there is no text. */
export function findFunctions(run: Run, text = ""): boolean[] | undefined {
  const wanted = text.trim().toLowerCase();
  return wanted ? lowerNames(run).map((name) => name.includes(wanted)) : undefined;
}

/** For each path, how much of its total lies in or under one of the functions. */
export function amountsThrough(run: Run, tally: Tally, functions: boolean[]): Float64Array {
  const { parent, function: functionOf } = run.data.paths;
  const isInside = new Uint8Array(run.pathCount);
  const amounts = new Float64Array(run.pathCount);
  for (let path = 1; path < run.pathCount; path++) {
    isInside[path] = isInside[parent[path]] || +functions[functionOf[path]];
    amounts[path] = isInside[path] * tally.self[path];
  }
  return sumCallees(run, amounts);
}

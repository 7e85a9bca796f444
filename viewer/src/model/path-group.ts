// Sums over sets of call paths, in which a recursive call counts once.
import type { Run } from "./run";
import type { Tally } from "./slice";

/** Keeps what is worked out from an object for as long as that lives. */
export function remembered<Key extends object, Rest extends unknown[], Value>(
  make: (key: Key, ...rest: Rest) => Value,
): (key: Key, ...rest: Rest) => Value {
  const known = new WeakMap<Key, Value>();
  return (key, ...rest) => {
    if (!known.has(key)) known.set(key, make(key, ...rest));
    return known.get(key) as Value;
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
  return Array.from(byActivity, (amounts) =>
    amounts ? paths.reduce((sum, path) => sum + amounts[path], 0) : 0,
  );
}

/** Paths that have something in common, such as their function. They are added depth first. */
export class PathGroup {
  readonly paths: number[] = [];
  /** Those that lie under none of the others. */
  readonly outermost: number[] = [];
  self = 0;
  total = 0;

  constructor(
    readonly run: Run,
    readonly tally: Tally,
  ) {}

  add(path: number, order = depthFirst(this.run)): void {
    const { outermost } = this;
    this.paths.push(path);
    this.self += this.tally.self[path];
    if (outermost.length && order.start[path] < order.end[outermost[outermost.length - 1]]) return;
    outermost.push(path);
    this.total += this.tally.total[path];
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

/** Groups those of the paths that have any amount and a key. They must come depth first. */
export function groupPaths(
  run: Run,
  tally: Tally,
  paths: ArrayLike<number>,
  keyOf: (path: number) => number | undefined,
): Map<number, PathGroup> {
  const groups = new Map<number, PathGroup>();
  const order = depthFirst(run);
  for (let n = 0; n < paths.length; n++) {
    const key = paths[n] && tally.total[paths[n]] > 0 ? keyOf(paths[n]) : undefined;
    if (key === undefined) continue;
    let group = groups.get(key);
    if (!group) groups.set(key, (group = new PathGroup(run, tally)));
    group.add(paths[n], order);
  }
  return groups;
}

/** Each function's paths are together, and depth first. */
const pathsByFunction = remembered((run: Run) => {
  const { function: functionOf, functionNames } = run.data.paths;
  const next = new Uint32Array(functionNames.length + 1);
  for (const fn of functionOf) next[fn + 1]++;
  for (let fn = 1; fn < next.length; fn++) next[fn] += next[fn - 1];
  const paths = new Uint32Array(run.pathCount);
  for (const path of depthFirst(run).paths) paths[next[functionOf[path]]++] = path;
  return paths;
});

/** One function after another, which is far quicker than in the order of the tree. */
export function groupByFunction(run: Run, tally: Tally): Map<number, PathGroup> {
  const functionOf = run.data.paths.function;
  return groupPaths(run, tally, pathsByFunction(run), (path) => functionOf[path]);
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

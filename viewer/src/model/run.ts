// A run's data, with what every view asks of it.
import type { Metric, RunData } from "./data";

export class Run {
  /** Each path's callees are `children` from `childStarts[path]` up to `childStarts[path + 1]`. */
  private readonly childStarts: Uint32Array;
  private readonly children: Uint32Array;
  readonly pathCount: number;
  readonly threadCount: number;
  readonly rankCount: number;

  constructor(readonly data: RunData) {
    const { parent } = data.paths;
    this.pathCount = parent.length;
    this.threadCount = data.threads.rank.length;
    this.rankCount = data.threads.ranks.length;
    const starts = (this.childStarts = new Uint32Array(parent.length + 2));
    for (let path = 1; path < parent.length; path++) starts[parent[path] + 2]++;
    for (let n = 1; n < starts.length; n++) starts[n] += starts[n - 1];
    this.children = new Uint32Array(parent.length);
    for (let path = 1; path < parent.length; path++)
      this.children[starts[parent[path] + 1]++] = path;
  }

  callees(path: number): Uint32Array {
    return this.children.subarray(this.childStarts[path], this.childStarts[path + 1]);
  }

  /** The one with this key, or else the first. */
  metric(key: string | undefined): Metric {
    return this.data.metrics.find((metric) => metric.key === key) ?? this.data.metrics[0];
  }

  /** The path that a URL names, or the root. */
  pathOf(text: string | undefined): number {
    const path = Number(text);
    return Number.isInteger(path) && path > 0 && path < this.pathCount ? path : 0;
  }

  /** These two take a function, not a path. */
  fullName(fn: number): string {
    return this.data.paths.functionNames[fn];
  }

  shortName(fn: number): string {
    return this.data.paths.shortNames[fn] || this.fullName(fn);
  }

  /** Such as "solver.c:12"; empty if the path has no line. */
  lineOf(path: number): string {
    const { files, file, line } = this.data.paths;
    return file[path] ? `${files[file[path]].split("/").at(-1)}:${line[path]}` : "";
  }
}

// Trees of functions, from the top or from the bottom. Paths that differ only by line are one node,
// start-up frames are left out, and a node's children are found when they are first asked for.
import { IS_OWN, IS_START_UP } from "./data";
import { depthFirst, hasAmount, listPaths, PathGroup, pathsByFunction } from "./path-group";
import type { Place } from "./place";
import type { Run } from "./run";
import type { Tally } from "./slice";

/**
 * In an inverted tree the root's children are all functions, and below them come their callers.
 * The amounts there are those of the function at the top, when it is called in that way.
 */
export class CallNode extends PathGroup {
  private found?: CallNode[];
  readonly depth: number;
  readonly weight: number;
  /** The same in every selection. */
  readonly key: string;

  private constructor(
    run: Run,
    tally: Tally,
    paths: number[],
    /** For each of `paths`, this node's own frame: that path, or in an inverted tree a caller. */
    private readonly frames: number[],
    readonly isInverted: boolean,
    readonly parent?: CallNode,
    readonly fn = 0,
  ) {
    super(run, tally, paths);
    this.depth = parent ? parent.depth + 1 : 0;
    this.weight = this.measure === "self" ? this.self : this.total;
    this.key = parent ? `${parent.key}/${fn}` : "";
  }

  static root(run: Run, tally: Tally, isInverted = false): CallNode {
    return new CallNode(run, tally, [0], [0], isInverted);
  }

  /** Which amount gives a node its width and its order. */
  get measure(): "self" | "total" {
    return this.isInverted && this.parent ? "self" : "total";
  }

  get name(): string {
    return this.parent ? this.run.shortName(this.fn) : "All";
  }

  get isOwn(): boolean {
    // Another tool may give a function lines of the headers that were inlined in it.
    return this.frames.some((frame) => this.run.data.paths.flags[frame] & IS_OWN);
  }

  /** The path of this node's function that has most of its weight. */
  get frame(): number {
    return this.frames[this.paths.indexOf(this.heaviest(this.measure))];
  }

  /** The heaviest first. */
  get children(): CallNode[] {
    return (this.found ??= this.findChildren());
  }

  /** From the root down to this node. */
  get trail(): CallNode[] {
    const trail: CallNode[] = [this];
    for (let node = this.parent; node; node = node.parent) trail.push(node);
    return trail.reverse();
  }

  /** The keys of a URL that name this node. `up` holds the path too, to lapse when that changes. */
  get place(): Place {
    const path = this.heaviest(this.measure);
    const up = this.isInverted && this.depth > 1 ? `${path}.${this.depth - 1}` : "";
    return { path: path ? String(path) : "", up };
  }

  /** Of a root: the node that a URL names, or as near to it as the selection has any amount. */
  find(place: Place): CallNode {
    const { parent, flags, function: functionOf } = this.run.data.paths;
    const frames: number[] = [];
    for (let path = this.run.pathOf(place.path); path; path = parent[path])
      if (!(flags[path] & IS_START_UP) || (this.isInverted && !frames.length)) frames.push(path);
    const [upPath, up] = (place.up ?? "").split(".");
    const steps = this.isInverted
      ? frames.slice(0, 1 + ((upPath === place.path && Number(up)) || 0))
      : frames.reverse();
    const trail: CallNode[] = [this];
    for (const frame of steps) {
      const next = trail[trail.length - 1].children.find(({ fn }) => fn === functionOf[frame]);
      if (!next) break;
      trail.push(next);
    }
    return trail[trail.length - 1];
  }

  private findChildren(): CallNode[] {
    const { run, tally, isInverted } = this;
    const children: CallNode[] = [];
    const add = (fn: number, paths: number[], frames = paths): void => {
      if (hasAmount(tally, paths))
        children.push(new CallNode(run, tally, paths, frames, isInverted, this, fn));
    };
    if (!isInverted) this.listCallees().forEach((paths, fn) => add(fn, paths));
    else if (!this.parent) pathsByFunction(run).forEach((paths, fn) => add(fn, paths));
    else this.listCallers().forEach(({ paths, frames }, fn) => add(fn, paths, frames));
    return children.sort((a, b) => b.weight - a.weight || b.total - a.total);
  }

  private listCallees(): Map<number, number[]> {
    const { paths, start, end } = depthFirst(this.run);
    const { flags, function: functionOf } = this.run.data.paths;
    const callees: number[] = [];
    for (const caller of this.paths)
      for (let at = start[caller] + 1; at < end[caller];) {
        const isLeftOut = flags[paths[at]] & IS_START_UP;
        if (!isLeftOut) callees.push(paths[at]);
        at = isLeftOut ? at + 1 : end[paths[at]];
      }
    return listPaths(callees, (path) => functionOf[path]);
  }

  private listCallers(): Map<number, { paths: number[]; frames: number[] }> {
    const { parent, flags, function: functionOf } = this.run.data.paths;
    const callers = new Map<number, { paths: number[]; frames: number[] }>();
    this.frames.forEach((frame, n) => {
      let caller = parent[frame];
      while (caller && flags[caller] & IS_START_UP) caller = parent[caller];
      if (!caller) return;
      const lists = callers.get(functionOf[caller]);
      lists?.paths.push(this.paths[n]);
      lists?.frames.push(caller);
      if (!lists) callers.set(functionOf[caller], { paths: [this.paths[n]], frames: [caller] });
    });
    return callers;
  }
}

/** From a node down, for as long as one child has much of its parent's weight. */
export function hotPath(from: CallNode): CallNode[] {
  const nodes: CallNode[] = [];
  for (let node = from; ; node = node.children[0]) {
    nodes.push(node);
    if (!node.children.length || (node.parent && node.children[0].weight < node.weight / 4))
      return nodes;
  }
}

// Amounts by file and line. What is spent in a system library or header counts at the line that
// called it.
import {
  depthFirst,
  groupPaths,
  groupsOf,
  listPaths,
  remembered,
  type PathGroup,
} from "../../model/path-group";
import type { Run } from "../../model/run";
import type { Tally } from "../../model/slice";
import { Highlighter, type Token } from "./highlight";

/** The tally with each path's own amount moved to the path whose line answers for it. */
const atLines = remembered((tally: Tally, run: Run): Tally => {
  const { linePath } = run.data.paths;
  const moved = (amounts: Float64Array): Float64Array => {
    const sums = new Float64Array(amounts.length);
    for (let path = 0; path < sums.length; path++) sums[linePath[path]] += amounts[path];
    return sums;
  };
  const selfByActivity = tally.selfByActivity.map((amounts) => amounts && moved(amounts));
  return { ...tally, self: moved(tally.self), selfByActivity };
});

/** Whether any line is the program's own. */
export const hasLines = (run: Run): boolean =>
  run.data.source.some(({ isSystem }, file) => file > 0 && !isSystem);

const pathsByFile = remembered((run: Run) => {
  const { file, linePath } = run.data.paths;
  return listPaths(
    depthFirst(run).paths,
    (path) => (linePath[path] === path && file[path]) || undefined,
  );
});

/** By file, and the amount that no line answers for. */
export function filesOf(run: Run, tally: Tally) {
  const moved = atLines(tally, run);
  return { files: groupsOf(run, moved, pathsByFile(run)), unplaced: moved.self[0] };
}

/** A row of a listing. One without a number stands for lines that are missing. */
export interface Line {
  number?: number;
  tokens?: Token[];
  group?: PathGroup;
}

export function highlighted(run: Run, file: number): Map<number, Token[]> {
  const { numbers, lines } = run.data.source[file];
  const highlighter = new Highlighter(run.data.paths.files[file]);
  const tokens = new Map<number, Token[]>();
  numbers?.forEach((number, n) => {
    if (number !== numbers[n - 1] + 1) highlighter.skip();
    tokens.set(number, highlighter.tokens(lines?.[n] ?? ""));
  });
  return tokens;
}

/** Every line of a file that has text or an amount. */
export function listingOf({ run, tally, paths }: PathGroup, text: Map<number, Token[]>): Line[] {
  const groups = groupPaths(run, tally, paths, (path) => run.data.paths.line[path]);
  const numbers = [...new Set([...text.keys(), ...groups.keys()])].sort((a, b) => a - b);
  return numbers.flatMap((number, n): Line[] => {
    const line = { number, tokens: text.get(number), group: groups.get(number) };
    return text.size && number > (numbers[n - 1] ?? 0) + 1 ? [{}, line] : [line];
  });
}

// Sets of whole numbers, written as "0-3,7".

/** Tests for membership. Empty text stands for all numbers; undefined if it is no set. */
export function parseSet(text: string): ((number: number) => boolean) | undefined {
  if (!text.trim()) return () => true;
  const ranges: [number, number][] = [];
  for (const piece of text.split(",")) {
    const found = /^\s*(\d+)\s*(?:-\s*(\d+)\s*)?$/.exec(piece);
    if (!found || Number(found[2]) < Number(found[1])) return undefined;
    ranges.push([Number(found[1]), Number(found[2] ?? found[1])]);
  }
  return (number) => ranges.some(([first, last]) => number >= first && number <= last);
}

export function formatSet(ascending: Iterable<number>): string {
  const ranges: [number, number][] = [];
  for (const number of ascending) {
    const last = ranges.at(-1);
    if (last && number <= last[1] + 1) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

// What src/explorer/matrix.c writes, and its sums in a grid of senders by receivers.
import { formatSet, parseSet } from "./number-set";

export type Measure = "bytes" | "messages";

export interface Flows extends Record<Measure, Float64Array> {
  sender: Uint32Array;
  receiver: Uint32Array;
}

export interface MatrixPart {
  /** The numbers of all the job's ranks, which may be more than the page has. */
  ranks: Uint32Array;
  rankHost: Uint32Array;
  hosts: string[];
  /** The heaviest. Their ends are indexes of `ranks`. */
  pairs: Flows;
  /** The other pairs, summed. Block n begins at the index n × `blockRanks`. */
  blocks: Flows;
  blockRanks: number;
  /** A page of these ranks has only what they sent or received. Empty for all. */
  pageRanks: string;
}

/** Past this many rows or columns, neighbours share one. */
const MOST_CELLS_A_SIDE = 256;

export interface Axis {
  /** For each row or column, the numbers of its ranks. */
  groups: number[][];
  /** For each index of a rank; -1 if it is not shown. */
  groupOf: Int32Array;
  /** The name of a group's first member, and of them all. */
  tick(group: number): string;
  name(group: number): string;
}

/** The amounts are row after row. */
export interface Grid extends Record<Measure, Float64Array> {
  senders: Axis;
  receivers: Axis;
  /** The cell has an even part of a block. */
  isCoarse: Uint8Array;
  /** The exact pairs in it, as indexes of the part's. */
  pairs: number[];
  /** The numbers of the ranks whose messages count. */
  chosen: Set<number>;
}

export interface Scope {
  /** Sets of ranks. A pair counts if either end is among `ranks`. */
  ranks: string;
  senders: string;
  receivers: string;
  isByNode: boolean;
}

function markRanks({ ranks }: MatrixPart, set: string): Uint8Array {
  const has = parseSet(set) ?? (() => true);
  return Uint8Array.from(ranks, (rank) => +has(rank));
}

function withPartners({ pairs, blocks, blockRanks }: MatrixPart, isChosen: Uint8Array): Uint8Array {
  const isShown = isChosen.slice();
  const link = ({ sender, receiver }: Flows, size: number): void => {
    const hasChosen = new Uint8Array(isChosen.length);
    const isPartner = new Uint8Array(isChosen.length);
    isChosen.forEach((is, rank) => (hasChosen[Math.floor(rank / size)] |= is));
    for (let n = 0; n < sender.length; n++) {
      isPartner[sender[n]] |= hasChosen[receiver[n]];
      isPartner[receiver[n]] |= hasChosen[sender[n]];
    }
    isShown.forEach((_, rank) => (isShown[rank] |= isPartner[Math.floor(rank / size)]));
  };
  link(pairs, 1);
  link(blocks, blockRanks);
  return isShown;
}

function axisOf(part: MatrixPart, isShown: Uint8Array, zoom: string, isByNode: boolean): Axis {
  const isInZoom = markRanks(part, zoom);
  const places = new Map<number, number>();
  const placeOf = Int32Array.from(isShown, (is, rank) => {
    if (!is || !isInZoom[rank]) return -1;
    const member = isByNode ? part.rankHost[rank] : part.ranks[rank];
    if (!places.has(member)) places.set(member, places.size);
    return places.get(member) ?? -1;
  });
  const each = 2 ** Math.max(0, Math.ceil(Math.log2(places.size / MOST_CELLS_A_SIDE)));
  const groupOf = placeOf.map((place) => Math.floor(place / each));
  const groups: number[][] = [];
  groupOf.forEach((group, rank) => group >= 0 && (groups[group] ??= []).push(part.ranks[rank]));
  const members = [...places.keys()];
  const nameAt = (place: number): string =>
    isByNode ? part.hosts[members[place]] || "unknown node" : String(members[place]);
  const name = (group: number): string => {
    if (!isByNode)
      return `${groups[group].length > 1 ? "ranks" : "rank"} ${formatSet(groups[group])}`;
    const [first, last] = [group * each, Math.min(members.length, (group + 1) * each) - 1];
    return first === last ? nameAt(first) : `${nameAt(first)} … ${nameAt(last)}`;
  };
  return { groups, groupOf, tick: (group) => nameAt(group * each), name };
}

/** For each block, the groups that it overlaps: by how much of it, and how much that is not chosen. */
function overlapsOf({ blockRanks }: MatrixPart, { groupOf }: Axis, isChosen: Uint8Array) {
  const overlaps: { group: number; share: number; unchosen: number }[][] = [];
  groupOf.forEach((group, rank) => {
    const block = Math.floor(rank / blockRanks);
    const list = (overlaps[block] ??= []);
    if (group < 0) return;
    const share = 1 / Math.min(blockRanks, groupOf.length - block * blockRanks);
    if (list.at(-1)?.group !== group) list.push({ group, share: 0, unchosen: 0 });
    list[list.length - 1].share += share;
    list[list.length - 1].unchosen += isChosen[rank] ? 0 : share;
  });
  return overlaps;
}

function addBlocks(part: MatrixPart, grid: Grid, isChosen: Uint8Array): void {
  const { sender, receiver, bytes, messages } = part.blocks;
  const { senders, receivers } = grid;
  const [rows, columns] = [senders, receivers].map((axis) => overlapsOf(part, axis, isChosen));
  for (let n = 0; n < sender.length; n++)
    for (const row of rows[sender[n]])
      for (const column of columns[receiver[n]]) {
        const cell = row.group * receivers.groups.length + column.group;
        const share = row.share * column.share - row.unchosen * column.unchosen;
        const isOnePair =
          senders.groups[row.group].length * receivers.groups[column.group].length === 1;
        if (share <= 0 || (isOnePair && grid.messages[cell])) continue;
        grid.bytes[cell] += share * bytes[n];
        grid.messages[cell] += share * messages[n];
        grid.isCoarse[cell] = 1;
      }
}

export function gridOf(part: MatrixPart, scope: Scope): Grid {
  const isInPage = markRanks(part, part.pageRanks);
  const isChosen = markRanks(part, scope.ranks).map((is, rank) => is & isInPage[rank]);
  const isShown = withPartners(part, isChosen);
  const senders = axisOf(part, isShown, scope.senders, scope.isByNode);
  const receivers = axisOf(part, isShown, scope.receivers, scope.isByNode);
  const count = senders.groups.length * receivers.groups.length;
  const [bytes, messages] = [new Float64Array(count), new Float64Array(count)];
  const grid: Grid = {
    senders,
    receivers,
    bytes,
    messages,
    isCoarse: new Uint8Array(count),
    pairs: [],
    chosen: new Set(part.ranks.filter((_, rank) => isChosen[rank])),
  };
  const { sender, receiver } = part.pairs;
  for (let n = 0; n < sender.length; n++) {
    const row = senders.groupOf[sender[n]];
    const column = receivers.groupOf[receiver[n]];
    if (row < 0 || column < 0 || !(isChosen[sender[n]] || isChosen[receiver[n]])) continue;
    bytes[row * receivers.groups.length + column] += part.pairs.bytes[n];
    messages[row * receivers.groups.length + column] += part.pairs.messages[n];
    grid.pairs.push(n);
  }
  addBlocks(part, grid, isChosen);
  return grid;
}

/** Of some indexes of `amounts`, those of the largest, in descending order. */
export function largestOf(indexes: number[], amounts: Float64Array, count: number): number[] {
  const bar = new Float64Array(indexes.map((n) => amounts[n])).sort().at(-count) ?? -1;
  const above = indexes.filter((n) => amounts[n] > bar).sort((a, b) => amounts[b] - amounts[a]);
  return above.concat(indexes.filter((n) => amounts[n] === bar)).slice(0, count);
}

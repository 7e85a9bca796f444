// Reads what src/explorer/pack.h writes.
import type { Metric, RunData } from "./data";

const COLUMN_TYPES = { u8: Uint8Array, u32: Uint32Array, f32: Float32Array, f64: Float64Array };

interface ColumnPlace {
  column: keyof typeof COLUMN_TYPES;
  at: number;
  count: number;
}

async function inflate(base64: string): Promise<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

function columnAt(buffer: ArrayBuffer, { column, at, count }: ColumnPlace): ArrayBufferView {
  const type = COLUMN_TYPES[column];
  const width = type.BYTES_PER_ELEMENT;
  const bytes = new Uint8Array(count * width);
  for (let plane = 0; plane < width; plane++) {
    const from = new Uint8Array(buffer, at + plane * count, count);
    for (let n = 0, to = plane; n < count; n++, to += width) bytes[to] = from[n];
  }
  return new type(bytes.buffer);
}

function withColumns(value: unknown, buffer: ArrayBuffer): unknown {
  if (typeof value !== "object" || value === null) return value;
  if ("column" in value) return columnAt(buffer, value as ColumnPlace);
  const members = value as Record<string, unknown>;
  for (const key of Object.keys(members)) members[key] = withColumns(members[key], buffer);
  return value;
}

/** The cells of one activity, which lie together, without a copy. */
function ofActivity<Cells extends Pick<Metric, "activity" | "value">>(
  cells: Cells,
  wanted: number,
) {
  const from = Math.max(0, cells.activity.indexOf(wanted));
  const to = cells.activity.lastIndexOf(wanted) + 1;
  const members = Object.entries(cells).map(([key, member]: [string, unknown]) => [
    key,
    ArrayBuffer.isView(member) && key !== "edgesS"
      ? (member as Uint8Array).subarray(from, to)
      : member,
  ]);
  return Object.fromEntries(members) as Cells;
}

function withCells(metric: Metric, _: number, [time]: Metric[]): Metric {
  const { onlyActivity } = metric;
  if (onlyActivity === undefined) return metric;
  const moments = time.moments && ofActivity(time.moments, onlyActivity);
  return { ...ofActivity(time, onlyActivity), ...metric, moments };
}

export async function unpack(base64: string): Promise<RunData> {
  const buffer = await inflate(base64);
  const jsonAt = new DataView(buffer).getUint32(buffer.byteLength - 4, true);
  const json = new TextDecoder().decode(
    new Uint8Array(buffer, jsonAt, buffer.byteLength - 4 - jsonAt),
  );
  const data = withColumns(JSON.parse(json), buffer) as RunData;
  return { ...data, metrics: data.metrics.map(withCells) };
}

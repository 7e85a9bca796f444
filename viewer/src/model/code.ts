// What src/explorer/source.c and loops.c write.

/** One for each of the paths' files. Of a long file, a run holds only the lines near its paths. */
export interface SourceFile {
  /** It changed after the build. */
  isNewer: boolean;
  isSystem: boolean;
  /** The run has its text, but the page had no room. */
  isLeftOut?: boolean;
  numbers?: Uint32Array;
  lines?: string[];
}

export interface LoopsPart {
  /** A path that ends in the loop's line; or without lines, in its function. */
  path: Uint32Array;
  /** These three are 0 or NaN where they are not known. */
  bits: Float32Array;
  cpuBits: Float32Array;
  footprintBytes: Float64Array;
  /** An index of `limits`, whose first is empty. */
  limit: Uint8Array;
  limits: string[];
  /** Each is the sum over `count` threads from `first` on. */
  cells: Record<"loop" | "first" | "count", Uint32Array> &
    Record<"selfS" | "scalarS" | "vectorS" | "memoryS", Float32Array>;
}

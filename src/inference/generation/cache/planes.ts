/** How many rows the buffers grow by, and half of how many they may have to spare. */
const GRAIN = 64;

/** Row `from` of one set of planes goes to row `to` of another, or of the same. */
export type Move = readonly [from: number, to: number];

/**
 * One buffer for each layer's keys and one for its values, with a row for each token. They grow
 * and shrink in place, so memory goes back to the system at once, and not at the next collection.
 */
export class Planes {
  private readonly buffers: ArrayBuffer[];
  private capacity = 0;

  /** @param widths The bytes of a row, in each plane. */
  constructor(
    readonly widths: readonly number[],
    private readonly mostRows: number,
  ) {
    this.buffers = widths.map((width) => new ArrayBuffer(0, { maxByteLength: width * mostRows }));
  }

  /** Makes room for this many rows, and gives up most of the room beyond them. */
  fit(rows: number): void {
    if (rows > this.mostRows) throw new RangeError('The cache is over its budget');
    const isAmple = rows <= this.capacity && (rows === 0 || rows + 2 * GRAIN < this.capacity);
    if (rows <= this.capacity && !isAmple) return;
    this.capacity = isAmple ? rows : Math.min(rows + GRAIN, this.mostRows);
    this.buffers.forEach((buffer, plane) => buffer.resize(this.capacity * this.widthOf(plane)));
  }

  bufferOf(plane: number): ArrayBuffer {
    return this.buffers[plane] as ArrayBuffer;
  }

  widthOf(plane: number): number {
    return this.widths[plane] as number;
  }

  /** @param sources For each plane, rows as wide as its own. By default, the planes themselves. */
  copy(moves: readonly Move[], sources = this.bytes()): void {
    const runs = runsOf(moves);
    if (runs.length === 0) return;
    this.bytes().forEach((target, plane) => {
      const [source, width] = [sources[plane] as Uint8Array, this.widthOf(plane)];
      for (const { from, to, count } of runs) {
        const [start, end] = [from * width, (from + count) * width];
        if (source.buffer === target.buffer) target.copyWithin(to * width, start, end);
        else target.set(source.subarray(start, end), to * width);
      }
    });
  }

  bytes(): Uint8Array[] {
    return this.buffers.map((buffer) => new Uint8Array(buffer, 0, buffer.byteLength));
  }
}

/** Joins the moves of neighbouring rows. */
function runsOf(moves: readonly Move[]): { from: number; to: number; count: number }[] {
  const runs = [];
  let run;
  for (const [from, to] of moves) {
    if (run && from === run.from + run.count && to === run.to + run.count) run.count++;
    else runs.push((run = { from, to, count: 1 }));
  }
  return runs;
}

// Whisper's log-mel features. A small graph that `export` writes does the arithmetic of each frame.

import { floatsOf, type OnnxModel } from '../onnx/model.js';

/** As in preprocessor_config.json. */
export interface Framing {
  /** Samples a second. */
  rate: number;
  /** Samples in a frame, and from one frame to the next. */
  width: number;
  hop: number;
  /** Values for a frame. */
  bins: number;
  /** Frames that the model reads at a time. */
  window: number;
}

/** The logarithm of the least power that counts. */
const SILENCE = -10;
/** How far below a recording's loudest value its quietest may lie. */
const RANGE = 8;

/** Takes a recording piece by piece, and keeps only its frames. */
export class Spectrogram {
  samples = 0;
  /** A recording that is shorter than a window is filled up with silence. */
  frames = 0;
  /** A window's worth of frames each. */
  private readonly blocks: Float32Array[] = [];
  /** The first frame is centred on the first sample, so there is half a frame before that. */
  private readonly pending: Float32Array;
  private filled: number;
  private loudest = SILENCE;

  constructor(
    private readonly graph: OnnxModel,
    private readonly framing: Framing,
  ) {
    this.pending = new Float32Array(this.lengthFor(framing.window) + framing.width);
    this.filled = framing.width / 2;
  }

  async add(piece: Float32Array): Promise<void> {
    const { window, hop } = this.framing;
    const full = this.lengthFor(window);
    this.samples += piece.length;
    for (let at = 0; at < piece.length;) {
      const part = piece.subarray(at, at + full - this.filled);
      this.pending.set(part, this.filled);
      [at, this.filled] = [at + part.length, this.filled + part.length];
      if (this.filled < full) break;
      await this.take(window, window);
      this.pending.copyWithin(0, window * hop, full);
      this.filled -= window * hop;
    }
  }

  async end(): Promise<void> {
    const { window, hop, width } = this.framing;
    const { pending, filled } = this;
    const last = Math.max(filled, this.frames === 0 ? width / 2 + window * hop : 0) - 1;
    for (let step = 1; step <= width / 2; step++) pending[last + step] = pending[last - step] ?? 0;
    const count = Math.max(window, Math.floor(this.samples / hop)) - this.frames;
    if (count > 0) await this.take(count, Math.min(count, Math.ceil(filled / hop)));
  }

  /** The model's input from this frame on, as `[window, bins]`. Past the end it is zeros. */
  windowAt(first: number): Float32Array {
    const { window, bins } = this.framing;
    const values = new Float32Array(window * bins);
    const least = this.loudest - RANGE;
    for (let frame = first; frame < Math.min(first + window, this.frames); frame++) {
      const block = this.blocks[Math.floor(frame / window)] as Float32Array;
      const [from, to] = [(frame % window) * bins, (frame - first) * bins];
      for (let bin = 0; bin < bins; bin++)
        values[to + bin] = (Math.max(block[from + bin] as number, least) + 4) / 4;
    }
    return values;
  }

  /** @param sounding How many of the frames hold more than the silence that fills a window up. */
  private async take(count: number, sounding: number): Promise<void> {
    const { pending, framing } = this;
    const half = framing.width / 2;
    if (this.frames === 0)
      for (let step = 1; step <= half; step++)
        pending[half - step] = pending[half + step] as number;
    const data = pending.subarray(0, this.lengthFor(sounding));
    const outputs = await this.graph.run({ type: 'float32', dims: [data.length], data });
    const block = new Float32Array(count * framing.bins).fill(SILENCE);
    block.set(floatsOf(outputs, 'log_mel'));
    for (const value of block) if (value > this.loudest) this.loudest = value;
    this.blocks.push(block);
    this.frames += count;
  }

  private lengthFor(frames: number): number {
    return (frames - 1) * this.framing.hop + this.framing.width;
  }
}

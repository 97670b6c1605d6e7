// Preloaded into the worker that answers the calibration samples. It writes down what each run of a
// graph is fed: a line of JSON with each input's type, shape and size, and then their bytes.

import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { InferenceSession } from 'onnxruntime-node';
import type { Tensor } from '../../formats/tensor/tensor.js';
import { onnxRuntime } from '../../inference/onnx/runtime.js';

/** A generator is fed its whole cache at each step, so beyond this only some of a graph's runs are kept. */
const MOST_BYTES = 2 ** 30;

type Tensors = Record<string, Tensor>;
type Run = (this: InferenceSession, feeds: Tensors, ...rest: unknown[]) => Promise<Tensors>;

interface Tape {
  seen: number;
  stride: number;
  kept: { path: string; bytes: number }[];
}

const folder = new URL(import.meta.url).searchParams.get('folder') ?? '';
const tapes = new WeakMap<InferenceSession, Tape>();
let count = 0;

const session = (onnxRuntime().InferenceSession as unknown as { prototype: { run: Run } })
  .prototype;
const { run } = session;
session.run = async function (feeds, ...rest) {
  const outputs = await run.call(this, feeds, ...rest);
  const tape = tapes.get(this) ?? { seen: 0, stride: 1, kept: [] };
  tapes.set(this, tape);
  const isNumbers = Object.values(feeds).every(({ type }) => type !== 'string');
  if (isNumbers && tape.seen++ % tape.stride === 0) record(tape, feeds);
  return outputs;
};

function record(tape: Tape, feeds: Tensors): void {
  const parts = Object.entries(feeds).map(([name, { type, dims, data }]) => {
    const { buffer, byteOffset, byteLength } = data as ArrayBufferView;
    return {
      spec: [name, [type, dims, byteLength]] as const,
      bytes: Buffer.from(buffer, byteOffset, byteLength),
    };
  });
  const head = Buffer.from(
    `${JSON.stringify(Object.fromEntries(parts.map(({ spec }) => spec)))}\n`,
  );
  const [path, whole] = [
    join(folder, `${count++}.run`),
    Buffer.concat([head, ...parts.map(({ bytes }) => bytes)]),
  ];
  writeFileSync(path, whole);
  tape.kept.push({ path, bytes: whole.length });
  if (tape.kept.reduce((sum, { bytes }) => sum + bytes, 0) <= MOST_BYTES) return;
  for (const dropped of tape.kept.filter((_, at) => at % 2)) rmSync(dropped.path);
  [tape.kept, tape.stride] = [tape.kept.filter((_, at) => at % 2 === 0), 2 * tape.stride];
}

// Preloaded into the worker that is being proved. It writes down each run of a graph, so the proof
// sees what the real handler feeds it, and the worker needs no code for that.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serialize } from 'node:v8';
import type { InferenceSession } from 'onnxruntime-node';
import { MAX_RESPONSE_SIZE_VARIABLE } from '../../../formats/model-dir/settings.js';
import { toFloat32, type Tensor } from '../../../formats/tensor/tensor.js';
import { onnxRuntime } from '../../../inference/onnx/runtime.js';
import { topK } from '../../../inference/onnx/scores.js';
import type { GraphRun, Values } from './runs.js';

/** As in recording.py. */
const KEPT_LOGITS = 256;

type Tensors = Record<string, Tensor>;
type Run = (this: InferenceSession, feeds: Tensors, ...rest: unknown[]) => Promise<Tensors>;

const folder = new URL(import.meta.url).searchParams.get('folder') ?? '';
let count = 0;

// The frontend's limit is the server's to set, and says nothing of an answer's being right.
process.env[MAX_RESPONSE_SIZE_VARIABLE] = String(2 ** 29);

const session = (onnxRuntime().InferenceSession as unknown as { prototype: { run: Run } })
  .prototype;
const { run } = session;
session.run = async function (feeds, ...rest) {
  const outputs = await run.call(this, feeds, ...rest);
  writeFileSync(join(folder, String(count++)), serialize(recordOf(feeds, outputs)));
  return outputs;
};

function recordOf(feeds: Tensors, { logits }: Tensors): GraphRun {
  const caches = Object.entries(feeds).filter(([name]) => name.startsWith('past_key_values'));
  const isCached = caches.some(([, { data }]) => data.length > 0);
  const fed = Object.entries(feeds)
    .filter(([name]) => !/^(past_key_values|encoder_)/.test(name))
    .map(([name, tensor]): [string, Values] => [
      name,
      { dims: [...tensor.dims], data: toFloat32(tensor) },
    ]);
  return {
    fed: Object.fromEntries(fed),
    readsInput: !isCached && !('encoder_hidden_states' in feeds),
    steps: caches.length > 0 && logits ? stepsOf(logits) : [],
  };
}

function stepsOf(logits: Tensor): GraphRun['steps'] {
  const [values, rows = 1, vocabulary = 1] = [
    toFloat32(logits),
    logits.dims[0],
    logits.dims.at(-1),
  ];
  const stride = Math.ceil(vocabulary / KEPT_LOGITS);
  return Array.from({ length: rows }, (_, row) => {
    const end = ((row + 1) * values.length) / rows;
    const last = values.subarray(end - vocabulary, end);
    const [best, next] = topK(last, 2);
    return {
      logits: last.filter((_, at) => at % stride === 0),
      margin: (best?.score ?? 0) - (next?.score ?? -Infinity),
    };
  });
}

// Preloaded into the worker that is being proved. It writes down each run of a graph, so the proof
// sees what the real handler feeds it. A generator's runs mix chunks of many sequences, so of a
// generator it writes down the rows that the scheduler publishes instead.

import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serialize } from 'node:v8';
import type { InferenceSession } from 'onnxruntime-node';
import { MAX_RESPONSE_SIZE_VARIABLE } from '../../../formats/model-dir/settings.js';
import { toFloat32, type Tensor } from '../../../formats/tensor/tensor.js';
import { scoredSteps, type ScoredStep } from '../../../inference/generation/steps-channel.js';
import { onnxRuntime } from '../../../inference/onnx/runtime.js';
import { topK } from '../../../inference/onnx/scores.js';
import type { GraphRun, Values, WorkerStep } from './runs.js';

/** As in recording.py. */
const KEPT_LOGITS = 256;

type Tensors = Record<string, Tensor>;
type Run = (this: InferenceSession, feeds: Tensors, ...rest: unknown[]) => Promise<Tensors>;

const options = new URL(import.meta.url).searchParams;
const folder = options.get('folder') ?? '';
let count = 0;

// The frontend's limit is the server's to set, and says nothing of an answer's being right.
process.env[MAX_RESPONSE_SIZE_VARIABLE] = String(2 ** 29);

if (options.has('generates')) {
  scoredSteps.subscribe((step) => write(stepOf(step as ScoredStep)));
} else {
  const session = (onnxRuntime().InferenceSession as unknown as { prototype: { run: Run } })
    .prototype;
  const { run } = session;
  session.run = async function (feeds, ...rest) {
    const outputs = await run.call(this, feeds, ...rest);
    write(runOf(feeds));
    return outputs;
  };
}

/** A step may still come after its answer, so a record gets its number only once it is whole. */
function write(record: GraphRun | WorkerStep): void {
  writeFileSync(join(folder, 'next'), serialize(record));
  renameSync(join(folder, 'next'), join(folder, String(count++)));
}

function runOf(feeds: Tensors): GraphRun {
  const fed = Object.entries(feeds).map(([name, tensor]): [string, Values] => [
    name,
    { dims: [...tensor.dims], data: toFloat32(tensor) },
  ]);
  return { fed: Object.fromEntries(fed) };
}

function stepOf({ prompt, generated, logits }: ScoredStep): WorkerStep {
  const stride = Math.ceil(logits.length / KEPT_LOGITS);
  const [best, next] = topK(logits, 2);
  return {
    prompt: [...prompt],
    generated: [...generated],
    logits: logits.filter((_, at) => at % stride === 0),
    margin: (best?.score ?? 0) - (next?.score ?? -Infinity),
  };
}

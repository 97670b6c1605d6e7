// How BaseHandler's steps are run, and what they do by default.

import { isTensor, stack, unstack, type Tensor } from '../../formats/tensor/tensor.js';
import type { Context } from '../../sdk/handler/context.js';
import { forEachRequest, type Awaitable, type RequestData } from '../../sdk/handler/define.js';
import { inputOf } from '../../sdk/handler/input.js';
import { checkResults } from '../../sdk/handler/results.js';
import { inStage } from '../../sdk/handler/stages.js';
import { isStream, iteratorOf, type Stream } from '../../sdk/handler/stream-result.js';
import { groupIndexes, type OnnxModel, type Tensors } from './model.js';
import { readTensor } from './signature.js';
import { parsed } from './tensor-request.js';

/** What these functions need of a BaseHandler. */
export interface Steps {
  model: OnnxModel;
  context: Context;
  preprocess(data: RequestData[]): unknown;
  inference(data: unknown): unknown;
  postprocess(data: unknown): unknown;
}

export async function runSteps(
  handler: Steps,
  data: RequestData[],
  context: Context,
): Promise<unknown> {
  const input = await inStage(context, 'preprocess', () => handler.preprocess(data));
  const output = await inStage(context, 'inference', () => handler.inference(input));
  return isStream(output)
    ? postprocessEach(handler, output)
    : inStage(context, 'postprocess', () => handler.postprocess(output));
}

async function* postprocessEach(handler: Steps, outputs: Stream): AsyncGenerator<unknown, unknown> {
  const steps = iteratorOf(outputs);
  try {
    for (;;) {
      const { done, value } = await steps.next();
      if (done) return value === undefined ? value : await handler.postprocess(value);
      yield await handler.postprocess(value);
    }
  } finally {
    await steps.return?.();
  }
}

/** A row is checked before the batch is formed, and used in it. */
const rowTensors = new WeakMap<object, Tensor>();

export function rowTensor({ model, context }: Steps, row: RequestData): Tensor {
  const { name = '', type = 'float32', dims = [] } = model.inputs[0] ?? {};
  const tensor =
    rowTensors.get(row) ??
    readTensor(parsed(inputOf(row, context)), { name, type, dims: dims.slice(1) });
  if (typeof row === 'object') rowTensors.set(row, tensor);
  return tensor;
}

/** Reads one request as a `preprocess` will, and gives what it must share with others to be in their batch. */
export type RowCheck<Handler> = (
  handler: Handler,
  row: RequestData,
  idx: number,
) => Awaitable<string>;

/** Runs the steps on the requests that fit the model, one shape at a time, with a context that holds just those. */
export async function runStepsOnValidRows<Handler extends Steps>(
  handler: Handler,
  data: RequestData[],
  context: Context,
  check: RowCheck<Handler>,
): Promise<unknown> {
  const shapes = await forEachRequest(data, (row, idx) => check(handler, row, idx));
  if (shapes.every((shape) => typeof shape === 'string' && shape === shapes[0]))
    return runSteps(handler, data, context);

  const results: unknown[] = [...shapes];
  const { requestIds, requestProcessor, metrics } = context;
  for (const indexes of groupIndexes(shapes).filter(
    ([first = 0]) => typeof shapes[first] === 'string',
  )) {
    const pick = <Item>(all: readonly Item[] | null): Item[] =>
      indexes.map((idx) => all?.[idx] as Item);
    metrics.requestIds = context.requestIds = pick(requestIds);
    context.requestProcessor = pick(requestProcessor);
    const output = await runSteps(handler, pick(data), context);
    const rows = isStream(output) ? await columnsOf(output, indexes.length) : output;
    checkResults(rows, indexes.length);
    indexes.forEach((idx, position) => (results[idx] = rows[position]));
  }
  metrics.requestIds = context.requestIds = requestIds;
  context.requestProcessor = requestProcessor;
  return results;
}

/** One stream per request from a stream of rows, which is read to its end while the context is still its own. */
async function columnsOf(stream: Stream, count: number): Promise<Stream[]> {
  const rows: (readonly unknown[])[] = [];
  const all = (async function* () {
    yield (yield* stream) as unknown;
  })();
  for await (const row of all) {
    if (row === undefined) continue;
    checkResults(row, count);
    rows.push(row);
  }
  return Array.from({ length: count }, function* (_, column) {
    for (const row of rows) yield row[column];
  });
}

export async function runWholeBatch(
  model: OnnxModel,
  data: Tensor | Tensors,
): Promise<Tensor | Tensors> {
  const fixed = model.inputs[0]?.dims[0];
  const size = (isTensor(data) ? data : Object.values(data)[0])?.dims[0];
  let outputs: Tensors;
  if (typeof fixed === 'number' && fixed !== size) {
    const rows = await model.runBatch(isTensor(data) ? unstack(data) : rowsOf(data));
    outputs = Object.fromEntries(
      model.outputs.map(({ name }) => [name, stack(rows.flatMap((row) => row[name] ?? []))]),
    );
  } else {
    outputs = await model.run(data);
  }
  const [only, ...others] = Object.values(outputs);
  return only && others.length === 0 ? only : outputs;
}

export function rowsOf(tensors: Tensors): Tensors[] {
  const rows: Tensors[] = [];
  for (const [name, tensor] of Object.entries(tensors)) {
    unstack(tensor).forEach((row, index) => ((rows[index] ??= {})[name] = row));
  }
  return rows;
}

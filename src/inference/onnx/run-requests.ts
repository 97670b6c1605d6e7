import { allocate, sizeOf, type Tensor } from '../../formats/tensor/tensor.js';
import { asRequestFailure, PredictionException } from '../../sdk/handler/errors.js';
import { groupIndexes, type OnnxModel, type Tensors } from './model.js';
import { signatureOf } from './tensor-request.js';

/**
 * Runs requests whose tensors have their full shapes. Those that differ only in the batch dimension
 * share a run. A request that lacks an input, or that the model refuses, gets an error in its place.
 */
export async function runRequests(
  model: OnnxModel,
  requests: readonly Tensors[],
  stacks = true,
): Promise<(Tensors | PredictionException)[]> {
  // Rows are independent only if every input and output starts with the same varying dimension.
  const [batchName, ...others] = [...model.inputs, ...model.outputs].map(({ dims }) => dims[0]);
  const canStack =
    stacks && typeof batchName === 'string' && others.every((name) => name === batchName);
  const shapeOf = (feeds: Tensors): string | undefined => {
    const dims = model.inputs.map(({ name }) => feeds[name]?.dims);
    // A run has one value of each optional input, so a request that sets one runs alone.
    const setsDefault = model.optionalInputs.some(({ name }) => Object.hasOwn(feeds, name));
    return canStack && !setsDefault && dims.every((own) => own && own[0] === dims[0]?.[0])
      ? dims.map((own) => own?.slice(1).join()).join(' ')
      : undefined;
  };

  const results = new Array<Tensors | PredictionException>(requests.length);
  for (const indexes of groupIndexes(requests.map((feeds, index) => shapeOf(feeds) ?? index))) {
    const group = indexes.map((index) => requests[index] ?? {});
    // If the shared run fails, running them one by one shows whose fault that is.
    const shared =
      group.length > 1 ? await runStacked(model, group).catch(() => undefined) : undefined;
    for (const [row, index] of indexes.entries())
      results[index] = shared?.[row] ?? (await runAlone(model, group[row] ?? {}));
  }
  return results;
}

async function runAlone(model: OnnxModel, feeds: Tensors): Promise<Tensors | PredictionException> {
  const missing = model.inputs.find(({ name }) => !Object.hasOwn(feeds, name));
  if (missing)
    return new PredictionException(
      `Invalid input: "${missing.name}" is missing; ${signatureOf(model)}`,
      400,
    );
  return model.run(feeds).catch(asRequestFailure);
}

async function runStacked(model: OnnxModel, group: Tensors[]): Promise<Tensors[]> {
  const counts = group.map((feeds) => Object.values(feeds)[0]?.dims[0] ?? 0);
  const total = counts.reduce((sum, count) => sum + count, 0);
  const feeds = model.inputs.map(
    ({ name }) =>
      [
        name,
        concatenate(
          group.map((own) => own[name] as Tensor),
          total,
        ),
      ] as const,
  );
  const outputs = Object.entries(await model.run(Object.fromEntries(feeds)));
  if (outputs.some(([, { dims }]) => dims[0] !== total))
    throw new Error('The outputs do not have one row per input row');

  let end = 0;
  return counts.map((count) => {
    end += count;
    return Object.fromEntries(
      outputs.map(
        ([
          name,
          {
            type,
            dims: [, ...dims],
            data,
          },
        ]) => [
          name,
          {
            type,
            dims: [count, ...dims],
            data: data.slice((end - count) * sizeOf(dims), end * sizeOf(dims)),
          },
        ],
      ),
    );
  });
}

function concatenate(tensors: Tensor[], rows: number): Tensor {
  const { type, dims: own } = tensors[0] as Tensor;
  const dims = own.with(0, rows);
  if (type === 'string')
    return { type, dims, data: tensors.flatMap(({ data }) => data as string[]) };
  const data = allocate(type, sizeOf(dims)) as Uint8Array;
  let offset = 0;
  for (const tensor of tensors) {
    data.set(tensor.data as Uint8Array, offset);
    offset += tensor.data.length;
  }
  return { type, dims, data };
}

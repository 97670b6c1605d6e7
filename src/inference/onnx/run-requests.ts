import type { Cost } from '../../sdk/handler/cost.js';
import {
  asRequestFailure,
  invalidInput,
  type PredictionException,
} from '../../sdk/handler/errors.js';
import { groupIndexes, type OnnxModel, type Tensors } from './model.js';
import { runInSlices, SLICE_WEIGHT } from './run-in-slices.js';
import { addOutputs, tokensIn, weightOf, type Price } from './tensor-cost.js';
import { signatureOf } from './tensor-request.js';
import { joinRows, rowCountOf, rowsBetween } from './tensor-rows.js';

interface Request {
  index: number;
  feeds: Tensors;
  weight: number;
  cost: Cost | undefined;
  /** The same for requests that may share a run. Undefined for one whose rows must stay as they are. */
  shape: string | undefined;
}

/**
 * Runs requests whose tensors have their full shapes, the cheapest first. Small ones that differ only in the
 * batch dimension share a run. A request that lacks an input, or that the model refuses, gets an error in its place.
 *
 * @param prices One for each request. With them, a costly request is run in slices, or refused.
 */
export async function runRequests(
  model: OnnxModel,
  requests: readonly Tensors[],
  stacks = true,
  prices?: readonly Price[],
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
  const accepted = requests.flatMap((feeds, index): Request[] => {
    try {
      const missing = model.inputs.find(({ name }) => !Object.hasOwn(feeds, name));
      if (missing) invalidInput(`"${missing.name}" is missing; ${signatureOf(model)}`);
      const price = prices?.[index];
      if (price) addOutputs(price, model, feeds);
      return [{ index, feeds, weight: weightOf(feeds), cost: price?.cost, shape: shapeOf(feeds) }];
    } catch (thrown) {
      results[index] = asRequestFailure(thrown);
      return [];
    }
  });
  for (const group of runsOf(accepted)) {
    // If the shared run fails, running them one by one shows whose fault that is.
    const shared =
      group.length > 1 ? await runStacked(model, group).catch(() => undefined) : undefined;
    for (const [row, request] of group.entries())
      results[request.index] =
        shared?.[row] ?? (await runAlone(model, request).catch(asRequestFailure));
  }
  return results;
}

const weightOfAll = (group: readonly Request[]): number =>
  group.reduce((sum, { weight }) => sum + weight, 0);

function runsOf(requests: readonly Request[]): Request[][] {
  const runs: Request[][] = [];
  for (const indexes of groupIndexes(requests.map(({ shape, index }) => shape ?? index))) {
    let weight = Infinity;
    for (const request of indexes
      .map((at) => requests[at] as Request)
      .sort((a, b) => a.weight - b.weight)) {
      if (weight + request.weight > 2 * SLICE_WEIGHT) weight = (runs.push([]), 0);
      runs.at(-1)?.push(request);
      weight += request.weight;
    }
  }
  return runs.sort((a, b) => weightOfAll(a) / a.length - weightOfAll(b) / b.length);
}

async function runAlone(model: OnnxModel, request: Request): Promise<Tensors> {
  const { feeds, weight, cost, shape } = request;
  const isLarge = cost && shape !== undefined && weight > 2 * SLICE_WEIGHT && rowCountOf(feeds) > 2;
  cost?.checkTime();
  const sliced = isLarge ? await runInSlices(model, feeds, cost) : undefined;
  if (sliced) return sliced;
  cost?.check(
    'runTokens',
    tokensIn(feeds),
    'It cannot be run in slices, so send fewer or shorter rows',
  );
  return runTimed(model, feeds, [request]);
}

async function runStacked(model: OnnxModel, group: Request[]): Promise<Tensors[]> {
  const feeds = joinRows(group.map((request) => request.feeds));
  const outputs = await runTimed(model, feeds, group);
  if (Object.values(outputs).some(({ dims }) => dims[0] !== rowCountOf(feeds)))
    throw new Error('The outputs do not have one row per input row');
  let end = 0;
  return group.map((request) => rowsBetween(outputs, end, (end += rowCountOf(request.feeds))));
}

/** The requests of a batch have one deadline. */
async function runTimed(model: OnnxModel, feeds: Tensors, group: Request[]): Promise<Tensors> {
  const deadline = group[0]?.cost?.deadline;
  if (!deadline) return model.run(feeds);
  let outputs: Tensors = {};
  const run = async (): Promise<void> => void (outputs = await model.run(feeds));
  await deadline.inSlices([{ size: weightOfAll(group), run }], false);
  return outputs;
}

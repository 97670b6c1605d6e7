import type { V2Request } from '../../formats/values/open-inference.js';
import { isRecord } from '../../formats/values/record.js';
import { invalidInput } from './errors.js';

/** Some languages write an empty list and an empty map alike. */
const isEmpty = (value: unknown): boolean =>
  value === undefined ||
  value === null ||
  (typeof value === 'object' && Object.keys(value).length === 0);

/**
 * The `parameters` and `outputs` of a KServe v2 request's body.
 * @throws PredictionException with 400
 */
export function readV2Request({ parameters, outputs }: Record<string, unknown>): V2Request {
  const listed = isEmpty(outputs) ? [] : outputs;
  if (!Array.isArray(listed)) invalidInput('"outputs" must be a list');
  return { parameters: readParameters(parameters), outputs: listed.map(readOutput) };
}

/** Python's envelope does not read `outputs`, so its clients may name any. Triton's give each parameters. */
export function withoutIdleOutputs(
  request: V2Request,
  given: readonly { name: string }[],
): V2Request {
  const { outputs } = request;
  const isIdle =
    outputs.every(({ parameters }) => Object.keys(parameters).length === 0) &&
    outputs.some(({ name }) => !given.some((output) => output.name === name));
  return isIdle ? { ...request, outputs: [] } : request;
}

function readOutput(output: unknown): V2Request['outputs'][number] {
  const { name, parameters: given } = isRecord(output) ? output : { name: output, parameters: {} };
  if (typeof name !== 'string') invalidInput('each of "outputs" must have a name');
  const parameters = readParameters(given);
  // The client would read its region, and find there whatever it held before.
  if (parameters.shared_memory_region !== undefined)
    invalidInput(`the output "${name}" cannot be written to shared memory`);
  return { name, parameters };
}

function readParameters(given: unknown): Record<string, unknown> {
  const parameters = isEmpty(given) ? {} : given;
  return isRecord(parameters) ? parameters : invalidInput('"parameters" must be an object');
}

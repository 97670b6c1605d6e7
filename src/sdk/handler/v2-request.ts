// What a KServe v2 request holds beside its inputs, on its way from the envelope to a handler.

import leven from 'leven';
import type { V2Request } from '../../formats/values/open-inference.js';
import { isRecord } from '../../formats/values/record.js';
import { invalidInput } from './errors.js';

/** What the clients of Triton, KServe and MLServer say to a server, rather than to its model. */
const FOR_THE_SERVER =
  /^(binary_data_output|priority|timeout|sequence_(id|start|end)|headers|content_type|triton_.*)$/;

/** It is not enumerable, so a handler that returns its instance, or checks its keys, does not meet it. */
export function withRequest<Instance extends object>(
  instance: Instance,
  request: V2Request | undefined,
): Instance {
  return request
    ? Object.defineProperty(instance, 'request', { value: request, enumerable: false })
    : instance;
}

/** Undefined unless the input is an instance of a v2 request. */
export function v2RequestOf(input: unknown): V2Request | undefined {
  if (!isRecord(input) || !('request' in input)) return undefined;
  const field = Object.getOwnPropertyDescriptor(input, 'request');
  return field?.enumerable === false ? (field.value as V2Request) : undefined;
}

/**
 * The parameters that an instance's request has for the model, for a handler that does not read `outputs`.
 * Clients also send their own, such as a tenant. A name is the model's if two of its words are the handler's, or all.
 *
 * @param known The handler's names. Without them, all count.
 * @throws PredictionException with 400 if those ask for what only the handler could give
 */
export function v2ParametersOf(
  input: unknown,
  known?: object,
): Record<string, unknown> | undefined {
  const request = v2RequestOf(input);
  if (!request) return undefined;
  if (request.outputs.some(({ parameters }) => parameters.classification))
    invalidInput('only a model of tensors gives a classification of an output');
  const words = known && Object.keys(known).flatMap(wordsOf);
  const isForModel = (name: string): boolean => {
    if (FOR_THE_SERVER.test(name)) return false;
    if (!known || !words || Object.hasOwn(known, name)) return true;
    const own = wordsOf(name);
    const shared = own.filter((a) => words.some((b) => isLike(a, b))).length;
    return shared > 1 || (shared === 1 && own.length === 1);
  };
  return Object.fromEntries(
    Object.entries(request.parameters).filter(([name]) => isForModel(name)),
  );
}

function wordsOf(name: string): string[] {
  const words = name.match(/[A-Z]?[a-z]{2,}|[A-Z]{2,}/g) ?? [];
  return words.filter((word) => word.length > 2).map((word) => word.toLowerCase());
}

/** A word may be cut short, as in `max_len`. In a short word, a slip makes another word. */
const isLike = (a: string, b: string): boolean =>
  b.startsWith(a) || (b.length > 7 && leven(a, b) === 1);

import { parseJson } from '../../formats/values/json-read.js';
import { parseJsonBytes } from '../../formats/values/media.js';
import { outputOf } from '../../formats/values/open-inference.js';
import { isRecord } from '../../formats/values/record.js';
import type { Context } from '../../sdk/handler/context.js';
import { invalidInput, messageOf } from '../../sdk/handler/errors.js';
import { classCountOf, classify, labelsOf } from './classification.js';
import type { OnnxModel, Tensors } from './model.js';
import { readTensor } from './signature.js';

export interface TensorRequest {
  /** Checked against the model, but not necessarily all of its inputs. */
  feeds: Tensors;
  /** Whether it is a single tensor from the `kservev2` envelope, whose request may have more. */
  isPart: boolean;
  /** The response, in the form that the request had. */
  answer(outputs: Tensors): unknown;
}

/**
 * Reads tensors by name, a KServe v2 request, or a bare list for a model with one input.
 * @throws PredictionException with 400
 */
export function readTensorRequest(
  input: unknown,
  model: OnnxModel,
  context: Context,
  idx: number,
): TensorRequest {
  const body = parsed(input);
  const isInput = (name: string): boolean => model.inputs.some((spec) => spec.name === name);
  const feedsOf = (entries: [unknown, unknown][]): Tensors =>
    Object.fromEntries(
      entries.map(([name, value]) => {
        const spec =
          model.inputs.find((known) => known.name === name) ??
          invalidInput(`the model has no input ${JSON.stringify(name)}; ${signatureOf(model)}`);
        return [spec.name, readTensor(value, spec)];
      }),
    );

  if (!isRecord(body)) {
    if (model.inputs.length !== 1)
      invalidInput(`send an object of tensors by name; ${signatureOf(model)}`);
    return {
      feeds: feedsOf([[model.inputs[0]?.name, body]]),
      isPart: false,
      answer: (outputs) => outputs,
    };
  }
  if ('datatype' in body && !isInput('datatype'))
    return { feeds: feedsOf([[body.name, body]]), isPart: true, answer: (outputs) => outputs };

  const { inputs, outputs: wanted, id } = body;
  if (!Array.isArray(inputs) || !inputs.every(isRecord) || inputs.length === 0) {
    return { feeds: feedsOf(Object.entries(body)), isPart: false, answer: (outputs) => outputs };
  }
  const requested: unknown[] =
    Array.isArray(wanted) && wanted.length > 0 ? wanted : [...model.outputs];
  const classCounts = new Map(
    requested.map((output) => {
      const name = isRecord(output) ? output.name : output;
      const spec =
        model.outputs.find((known) => known.name === name) ??
        invalidInput(`the model has no output ${JSON.stringify(name)}`);
      return [spec.name, classCountOf(output, spec)];
    }),
  );
  return {
    feeds: feedsOf(inputs.map((tensor) => [tensor.name, tensor])),
    isPart: false,
    answer: (outputs) => ({
      id: typeof id === 'string' ? id : context.getRequestId(idx),
      model_name: context.manifest?.model.modelName ?? context.modelName,
      model_version: context.manifest?.model.modelVersion ?? '1.0',
      outputs: Object.entries(outputs)
        .filter(([name]) => classCounts.has(name))
        .map(([name, tensor]) => {
          const count = classCounts.get(name);
          return outputOf(count ? classify(tensor, count, labelsOf(name, context)) : tensor, name);
        }),
    }),
  };
}

export function signatureOf({ inputs }: OnnxModel): string {
  return `it takes ${inputs.map(({ name, type, dims }) => `"${name}": ${type}[${dims.join(', ')}]`).join(', ')}`;
}

/** The input, parsed as JSON if it came without that content type. */
export function parsed(input: unknown): unknown {
  try {
    return Buffer.isBuffer(input)
      ? parseJsonBytes(input)
      : typeof input === 'string'
        ? parseJson(input)
        : input;
  } catch (error) {
    return invalidInput(`the body is not valid JSON: ${messageOf(error)}`);
  }
}

import { parseJson } from '../../formats/values/json-read.js';
import { parseJsonBytes } from '../../formats/values/media.js';
import { outputOf } from '../../formats/values/open-inference.js';
import { isRecord } from '../../formats/values/record.js';
import type { Context } from '../../sdk/handler/context.js';
import { invalidInput, messageOf } from '../../sdk/handler/errors.js';
import { classCountOf, classify, labelsOf } from './classification.js';
import { mapsOf, mapTextsOf, withMaps } from './map-outputs.js';
import type { OnnxModel, Tensors, TensorSpec } from './model.js';
import { readTensor } from './signature.js';
import { tableInJson, tableInText } from './tables/read-table.js';
import { feedsFrom, takesRows, type Table } from './tables/table.js';
import type { Price } from './tensor-cost.js';

const LISTED_DEFAULTS = 8;

export interface TensorRequest {
  /** Checked against the model, but not necessarily all of its inputs. */
  feeds: Tensors;
  /** Whether it is a single tensor from the `kservev2` envelope, whose request may have more. */
  isPart: boolean;
  /** For `runRequests`. */
  price(): Price;
  /** The response, in the form that the request had. */
  answer(outputs: Tensors): unknown;
}

/**
 * Reads tensors by name, a KServe v2 request, a table, or a bare list for a model with one input.
 * @throws PredictionException with 400
 */
export function readTensorRequest(
  input: unknown,
  model: OnnxModel,
  context: Context,
  idx: number,
): TensorRequest {
  const columns = context.modelYamlConfig.handler?.columns;
  const { body, table } = takesRows(model)
    ? readBody(input, model, context, idx)
    : { body: parsed(input) };
  const priceOf = (answered: readonly string[]) => (): Price => ({
    cost: context.costOf(idx),
    answered,
  });
  const whole = model.outputs.map(({ name }) => name);
  const inputOf = (name: unknown): TensorSpec | undefined =>
    model.inputs.find((spec) => spec.name === name) ??
    model.optionalInputs.find((spec) => spec.name === name);
  const plain = (outputs: Tensors): unknown => withMaps(outputs, model.outputs, mapsOf);
  const asTensors = (outputs: Tensors): Tensors => withMaps(outputs, model.outputs, mapTextsOf);
  const feedsOf = (entries: [unknown, unknown][]): Tensors =>
    Object.fromEntries(
      entries.map(([name, value]) => {
        const spec =
          inputOf(name) ??
          invalidInput(`the model has no input ${JSON.stringify(name)}; ${signatureOf(model)}`);
        return [spec.name, readTensor(value, spec)];
      }),
    );

  if (table) {
    const feeds = feedsFrom(table, model, columns ?? undefined);
    return { feeds, isPart: false, price: priceOf(whole), answer: plain };
  }
  if (!isRecord(body)) {
    if (model.inputs.length !== 1)
      invalidInput(`send an object of tensors by name; ${signatureOf(model)}`);
    return {
      feeds: feedsOf([[model.inputs[0]?.name, body]]),
      isPart: false,
      price: priceOf(whole),
      answer: plain,
    };
  }
  if ('datatype' in body && !inputOf('datatype'))
    return {
      feeds: feedsOf([[body.name, body]]),
      isPart: true,
      price: priceOf([]),
      answer: asTensors,
    };

  const { inputs, outputs: wanted, id } = body;
  if (!Array.isArray(inputs) || !inputs.every(isRecord) || inputs.length === 0) {
    return {
      feeds: feedsOf(Object.entries(body)),
      isPart: false,
      price: priceOf(whole),
      answer: plain,
    };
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
    price: priceOf(whole.filter((name) => classCounts.has(name) && !classCounts.get(name))),
    answer: (outputs) => ({
      id: typeof id === 'string' ? id : context.getRequestId(idx),
      model_name: context.manifest?.model.modelName ?? context.modelName,
      model_version: context.manifest?.model.modelVersion ?? '1.0',
      outputs: Object.entries(outputs)
        .filter(([name]) => classCounts.has(name))
        .map(([name, tensor]) => {
          const count = classCounts.get(name);
          const spec = model.outputs.find((known) => known.name === name) as TensorSpec;
          if (count) return outputOf(classify(tensor, count, labelsOf(spec, context)), name);
          return outputOf(spec.keys ? mapTextsOf(tensor, spec.keys) : tensor, name);
        }),
    }),
  };
}

function readBody(
  input: unknown,
  model: OnnxModel,
  context: Context,
  idx: number,
): { body?: unknown; table?: Table } {
  const isUpload =
    isRecord(input) && 'file' in input && !model.inputs.some(({ name }) => name === 'file');
  const content = isUpload && Object.keys(input).length === 1 ? input.file : input;
  let body: unknown;
  try {
    body = parsed(content);
  } catch (notJson) {
    const type = context.requestProcessor?.[idx]?.getRequestProperty('content-type') ?? '';
    const table = tableInText(content, type, context.costOf(idx));
    if (table) return { table };
    throw notJson;
  }
  if (isRecord(body) && 'datatype' in body && 'data' in body) return { body };
  return {
    body,
    table: tableInJson(body, model, Boolean(context.modelYamlConfig.handler?.columns)),
  };
}

export function signatureOf({ inputs, optionalInputs: optional }: OnnxModel): string {
  const listOf = (specs: readonly TensorSpec[]): string =>
    specs.map(({ name, type, dims }) => `"${name}": ${type}[${dims.join(', ')}]`).join(', ');
  // Some exporters list every weight as an input with a default.
  const more =
    optional.length > LISTED_DEFAULTS ? ` and ${optional.length - LISTED_DEFAULTS} more` : '';
  const others = `, and optionally ${listOf(optional.slice(0, LISTED_DEFAULTS))}${more}`;
  return `it takes ${listOf(inputs)}${optional.length > 0 ? others : ''}`;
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

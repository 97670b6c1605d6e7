import { bytesAskedBy, withOutputsAsBytes } from '../../formats/values/binary-response.js';
import { parseJson } from '../../formats/values/json-read.js';
import { parseJsonBytes } from '../../formats/values/media.js';
import { outputOf } from '../../formats/values/open-inference.js';
import { isRecord } from '../../formats/values/record.js';
import type { Context } from '../../sdk/handler/context.js';
import { invalidInput, messageOf } from '../../sdk/handler/errors.js';
import { readV2Request, withoutIdleOutputs } from '../../sdk/handler/read-v2-request.js';
import { v2RequestOf } from '../../sdk/handler/v2-request.js';
import { batchOfRow, isTextRow, predictionOf } from './instance-rows.js';
import { mapsOf, withMaps } from './map-outputs.js';
import type { OnnxModel, Tensors, TensorSpec } from './model.js';
import { readTensor } from './signature.js';
import { tableInJson, tableInText } from './tables/read-table.js';
import { feedsFrom, takesRows, type Table } from './tables/table.js';
import type { Price } from './tensor-cost.js';
import { binaryRequestIn, readOutputs } from './v2-tensors.js';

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
 * Reads tensors by name, a KServe v2 request, a table, an instance's row, or a bare list for a
 * model with one input.
 * @throws PredictionException with 400
 */
export function readTensorRequest(
  input: unknown,
  model: OnnxModel,
  context: Context,
  idx: number,
): TensorRequest {
  const isInstance = context.requestProcessor?.[idx]?.hasRows === true;
  const { body, table } =
    isInstance && isTextRow(input, model) ? { body: input } : readBody(input, model, context, idx);
  const inputOf = (name: unknown): TensorSpec | undefined =>
    model.inputs.find((spec) => spec.name === name) ??
    model.optionalInputs.find((spec) => spec.name === name);
  const feedsOf = (entries: [unknown, unknown][]): Tensors =>
    Object.fromEntries(
      entries.map(([name, value]) => {
        const spec =
          inputOf(name) ??
          invalidInput(`the model has no input ${JSON.stringify(name)}; ${signatureOf(model)}`);
        return [spec.name, readTensor(value, spec)];
      }),
    );

  const plain = (feeds: Tensors, isRow = false): TensorRequest => ({
    feeds,
    isPart: false,
    price: () => ({ cost: context.costOf(idx), answered: model.outputs.map(({ name }) => name) }),
    answer: (outputs) =>
      isRow ? predictionOf(outputs, model.outputs) : withMaps(outputs, model.outputs, mapsOf),
  });

  if (table) {
    const feeds = feedsFrom(table, model, context.modelYamlConfig.handler?.columns ?? undefined);
    const isListed = body === undefined || (Array.isArray(body) && isRecord(body[0]));
    return plain(feeds, isInstance && table.rows === 1 && !isListed);
  }
  const batch = isInstance && batchOfRow(body, model);
  if (batch) return plain(feedsOf(Object.entries(batch)), true);
  if (!isRecord(body)) {
    if (model.inputs.length !== 1)
      invalidInput(`send an object of tensors by name; ${signatureOf(model)}`);
    return plain(feedsOf([[model.inputs[0]?.name, body]]));
  }
  const outer = v2RequestOf(body);
  if (outer || ('datatype' in body && !inputOf('datatype'))) {
    const asked = outer ? withoutIdleOutputs(outer, model.outputs) : readV2Request({});
    const { price, choose } = readOutputs(asked, model, context, idx);
    return { feeds: feedsOf([[body.name, body]]), isPart: true, price, answer: choose };
  }

  const { inputs, id } = body;
  if (!Array.isArray(inputs) || !inputs.every(isRecord) || inputs.length === 0)
    return plain(feedsOf(Object.entries(body)));
  const request = readV2Request(body);
  const { price, choose } = readOutputs(request, model, context, idx);
  return {
    feeds: feedsOf(inputs.map((tensor) => [tensor.name, tensor])),
    isPart: false,
    price,
    answer(outputs) {
      const response = {
        id: typeof id === 'string' ? id : context.getRequestId(idx),
        model_name: context.manifest?.model.modelName ?? context.modelName,
        model_version: context.manifest?.model.modelVersion ?? '1.0',
        outputs: Object.entries(choose(outputs)).map(([name, tensor]) => outputOf(tensor, name)),
      };
      return withOutputsAsBytes(response, bytesAskedBy(request));
    },
  };
}

function readBody(
  input: unknown,
  model: OnnxModel,
  context: Context,
  idx: number,
): { body?: unknown; table?: Table } {
  const binary = binaryRequestIn(input, context, idx);
  if (binary) return { body: binary };
  if (!takesRows(model)) return { body: parsed(input) };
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
  // A table cannot set an input that has a default, and an instance's row can.
  const setsDefault = isRecord(body) && model.optionalInputs.some(({ name }) => name in body);
  if (setsDefault && context.requestProcessor?.[idx]?.hasRows) return { body };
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

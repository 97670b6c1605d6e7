// The parts of a KServe v2 request that are about a model's tensors: their bytes, and the outputs that it asks for.

import { JSON_LENGTH_HEADER } from '../../formats/values/binary-extension.js';
import { BinaryRequestError, readBinaryRequest } from '../../formats/values/binary-request.js';
import { bytesAskedBy } from '../../formats/values/binary-response.js';
import { Allowance, TooDeepError, TooManyError } from '../../formats/values/limits.js';
import type { V2Request } from '../../formats/values/open-inference.js';
import type { Context } from '../../sdk/handler/context.js';
import { excessOf } from '../../sdk/handler/cost.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import { classCountOf, classify, labelsOf } from './classification.js';
import { mapTextsOf } from './map-outputs.js';
import type { OnnxModel, Tensors, TensorSpec } from './model.js';
import type { Price } from './tensor-cost.js';

/** Undefined unless the input is a body in the binary tensor extension. */
export function binaryRequestIn(input: unknown, context: Context, idx: number): unknown {
  if (!Buffer.isBuffer(input) && typeof input !== 'string') return undefined;
  const header = (name: string): string | undefined =>
    context.requestProcessor?.[idx]?.getRequestProperty(name);
  if (header(JSON_LENGTH_HEADER) === undefined) return undefined;
  const limit = context.costOf(idx).limitOf('objects');
  try {
    const body = typeof input === 'string' ? Buffer.from(input) : input;
    return readBinaryRequest(body, header, new Allowance(limit));
  } catch (error) {
    if (error instanceof TooManyError) throw excessOf('objects', limit + 1, limit);
    if (error instanceof BinaryRequestError || error instanceof TooDeepError)
      invalidInput(error.message);
    throw error;
  }
}

/** What a request's `outputs` ask for. Without any, that is every output. */
export function readOutputs(
  request: V2Request,
  model: OnnxModel,
  context: Context,
  idx: number,
): { price: () => Price; choose: (outputs: Tensors) => Tensors } {
  const requested: readonly { name: string }[] =
    request.outputs.length > 0 ? request.outputs : model.outputs;
  const chosen = new Map<string, { spec: TensorSpec; classes: number | undefined }>();
  for (const output of requested) {
    const { name } = output;
    const spec =
      model.outputs.find((known) => known.name === name) ??
      invalidInput(
        `the model has no output ${JSON.stringify(name)}; it gives ${model.outputs.map((known) => `"${known.name}"`).join(', ')}`,
      );
    chosen.set(spec.name, { spec, classes: classCountOf(output, spec) });
  }
  return {
    price() {
      const cost = context.costOf(idx);
      const whole = [...chosen.keys()].filter((name) => !chosen.get(name)?.classes);
      const asBytes = bytesAskedBy(request);
      const inJson = whole.filter((name) => !asBytes?.(name));
      if (inJson.length > 0) return { cost, answered: inJson };
      cost.answersInJson = false;
      return { cost, answered: whole };
    },
    choose: (outputs) =>
      Object.fromEntries(
        Object.entries(outputs).flatMap(([name, tensor]) => {
          const { spec, classes } = chosen.get(name) ?? {};
          if (!spec) return [];
          if (classes) return [[name, classify(tensor, classes, labelsOf(spec, context))]];
          return [[name, spec.keys ? mapTextsOf(tensor, spec.keys) : tensor]];
        }),
      ),
  };
}

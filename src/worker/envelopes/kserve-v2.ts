// The Open Inference Protocol, over REST and gRPC. As with Python, each input tensor is one
// instance, and its result becomes the output of the same name.

import { JSON_LENGTH_HEADER } from '../../formats/values/binary-extension.js';
import { BinaryRequestError, readBinaryRequest } from '../../formats/values/binary-request.js';
import { bytesAskedBy, withOutputsAsBytes } from '../../formats/values/binary-response.js';
import type { Allowance } from '../../formats/values/limits.js';
import { readV2Request, withoutIdleOutputs } from '../../sdk/handler/read-v2-request.js';
import { withRequest } from '../../sdk/handler/v2-request.js';
import { isGrpc } from '../replies/caller.js';
import type { Exchange } from '../replies/exchange.js';
import { badEnvelope, objectBodyOf, type Format } from './envelope.js';
import { readInput } from './kserve-v2-inputs.js';
import { outputsOf, requestedOf } from './kserve-v2-outputs.js';

export const kserveV2: Format = (data, exchange, context, objects) => {
  const overGrpc = isGrpc(exchange.caller);
  let id = exchange.id;
  // For Open Inference gRPC the frontend parses the reply, and dies unless it has all of these.
  const response = <Item>(outputs: Item[]): Record<string, unknown> & { outputs: Item[] } => ({
    id,
    model_name: context.manifest?.model.modelName ?? context.modelName,
    model_version: context.manifest?.model.modelVersion ?? '1.0',
    outputs,
  });
  if (overGrpc) {
    exchange.wrapError = (error) => ({
      ...response([{ name: 'error', datatype: 'BYTES', shape: [1], data: [error] }]),
      error,
    });
  }

  const body = binaryBodyOf(exchange, objects) ?? objectBodyOf(data);
  if (typeof body.id === 'string' && body.id.trim()) id = body.id;
  if (!Array.isArray(body.inputs)) throw badEnvelope('the body must have a list named "inputs"');
  // The frontend makes this body out of an Open Inference call. Other gRPC calls have no content type.
  const openInference =
    overGrpc && exchange.processor.getParameterContentType('body') === 'application/json';
  const inputs = body.inputs.map((input: unknown) => readInput(input, openInference, objects));
  const names = inputs.map((input) => input.name);
  const request = readV2Request(body);
  const asBytes = bytesAskedBy(request);
  exchange.hasLateHeaders = asBytes !== undefined;
  return {
    instances: inputs.map((input) => withRequest(input, request)),
    wrap(results) {
      const all = results.flatMap((result, at) =>
        outputsOf(result, names[at] ?? '', openInference),
      );
      return withOutputsAsBytes(
        response(requestedOf(all, withoutIdleOutputs(request, all))),
        asBytes,
      );
    },
  };
};

function binaryBodyOf(
  { caller, request: { headers, parameters } }: Exchange,
  objects: Allowance,
): Record<string, unknown> | undefined {
  // A workflow hands its client's headers to every node.
  if (caller !== 'rest' || headers.get(JSON_LENGTH_HEADER) === undefined) return undefined;
  const body = parameters.find(({ name }) => name === 'body')?.value;
  if (!body) throw badEnvelope('send binary tensors as application/octet-stream, not as a form');
  try {
    return readBinaryRequest(body, (name) => headers.get(name), objects);
  } catch (error) {
    throw error instanceof BinaryRequestError ? badEnvelope(error.message) : error;
  }
}

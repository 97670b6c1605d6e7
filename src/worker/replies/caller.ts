// Who sent a request. The frontend does not say, and passes a reply on differently to each.

import type { InferenceRequest } from '../../../protocol/messages.js';
import type { Context } from '../../sdk/handler/context.js';

/** `grpc-sequence` may be `StreamPredictions2`, for which a frame's code stops the model for good. */
export type Caller = 'rest' | 'grpc' | 'grpc-sequence' | 'workflow';

export function callerOf(context: Context, { headers }: InferenceRequest): Caller {
  if (context.modelName.includes('__') && mayBeWorkflow(context, headers)) return 'workflow';
  // An HTTP/1.0 client need not send Host, but the frontend adds `explain` to its request.
  if ((headers.get('Host') ?? headers.get('explain')) !== undefined) return 'rest';
  return headers.get(context.headerKeySequenceId) ? 'grpc-sequence' : 'grpc';
}

/**
 * A node is loaded as `<workflow>__<node>`, which as a rule is not its manifest's name, and gets its
 * client's own headers, without those that the frontend adds on a model's routes. Where the signs
 * differ it is taken for one: that fails more requests, but passes no error off as a result.
 */
function mayBeWorkflow(
  { modelName, manifest }: Context,
  headers: InferenceRequest['headers'],
): boolean {
  const has = (name: string): boolean => headers.get(name) !== undefined;
  if (manifest?.model.modelName !== modelName) return !has('explain') || !has('url_path');
  return has('Host') && !has('explain');
}

export function isGrpc(caller: Caller): boolean {
  return caller === 'grpc' || caller === 'grpc-sequence';
}

// Who sent a request. The frontend does not say, and passes a reply on differently to each.

import type { InferenceRequest } from '../../../protocol/messages.js';
import type { Context } from '../../sdk/handler/context.js';

/** `grpc-sequence` may be `StreamPredictions2`, for which a frame's code stops the model for good. */
export type Caller = 'rest' | 'grpc' | 'grpc-sequence' | 'workflow';

export function callerOf(context: Context, { headers }: InferenceRequest): Caller {
  if (context.modelName.includes('__')) return 'workflow';
  // An HTTP/1.0 client need not send Host, but the frontend adds `explain` to its request.
  if ((headers.get('Host') ?? headers.get('explain')) !== undefined) return 'rest';
  return headers.get(context.headerKeySequenceId) ? 'grpc-sequence' : 'grpc';
}

export function isGrpc(caller: Caller): boolean {
  return caller === 'grpc' || caller === 'grpc-sequence';
}

// How a log line names the requests that it was written for. Headers are read only when a line is written.

import type { RequestProcessor } from './request-processor.js';

/** The lists are in step. One that would hold only nulls is left out. */
export interface RequestFields {
  requestIds: readonly string[] | undefined;
  traceIds: (string | null)[] | undefined;
  clientRequestIds: (string | null)[] | undefined;
}

/** W3C Trace Context: version, trace id, parent id and flags. Only a later version may have more. */
const TRACEPARENT =
  /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})[\da-f]{16}-[\da-f]{2}(?:-|$)/;
/** Each line repeats it, so a client must not choose its length. */
const MAX_CLIENT_ID_LENGTH = 128;

/** The traces that the worker's own spans are in. They include those that it began itself. */
export const traceIds = new WeakMap<RequestProcessor, string>();

export function requestFields(
  requestIds: readonly string[] | null | undefined,
  processors: readonly (RequestProcessor | undefined)[] | null | undefined,
): RequestFields {
  const each = (
    read: (processor: RequestProcessor) => string | undefined,
  ): (string | null)[] | undefined => {
    // A handler may give another's `handle` more rows than it has requests.
    const values = processors?.map((processor) => (processor && read(processor)) || null);
    return values?.some(Boolean) ? values : undefined;
  };
  return {
    requestIds: requestIds ?? undefined,
    traceIds: each(
      (processor) =>
        traceIds.get(processor) ??
        TRACEPARENT.exec(processor.getRequestProperty('traceparent') ?? '')?.[1],
    ),
    clientRequestIds: each(clientRequestIdOf),
  };
}

export function clientRequestIdOf(processor: RequestProcessor): string | undefined {
  return processor.getRequestProperty('x-request-id')?.slice(0, MAX_CLIENT_ID_LENGTH);
}

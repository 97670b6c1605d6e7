import type { MetricsStore } from '../metrics/store.js';
import type { Call, Cost } from './cost.js';
import type { RequestProcessor } from './request-processor.js';

/** Given a request's latest result: true ends it, false asks for more, nothing means no stream. */
// The parameter is `never` so that a criterion may declare the result type that it expects.
export type StoppingCriterion = (result: never) => boolean | null | undefined;

/** All that a context holds about one call of the handler. */
export interface BatchState extends Call {
  requestIds: readonly string[] | null;
  processors: readonly RequestProcessor[] | null;
  metrics: MetricsStore;
  stoppingCriteria: readonly (StoppingCriterion | null | undefined)[] | null;
  /** Of the requests that have been asked about. An envelope's instances share their request's. */
  costs?: Map<RequestProcessor | number, Cost>;
  /** Calls back once the call is over, and each generator that it gave has ended or been closed. */
  afterStreams?: (callback: (failed: boolean) => void) => void;
  sendChunks?: (
    chunks: readonly { idx: number; id: unknown; chunk: unknown }[],
    message: string,
    code: number,
  ) => Promise<void>;
}

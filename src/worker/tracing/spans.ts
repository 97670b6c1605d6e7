// A span has one parent, and a batch serves many traces. So each request gets spans of its own for
// the work that it shares, and each trace is whole by itself.

import type { Tracer } from '@opentelemetry/api';
import type { Outcome, Subscriber } from '../../sdk/handler/observer.js';
import { traceIds } from '../../sdk/handler/request-fields.js';
import { RequestTrace, type Step } from './request-trace.js';

/** @param currentIds The requests that the running code works for. */
export function spanSubscriber(tracer: Tracer, currentIds: () => readonly string[]): Subscriber {
  /** The sampled requests that are under way, by id. */
  const traces = new Map<string, RequestTrace>();
  /** For each generation that is under way, the ids of the batch that it arrived in. */
  const generations = new Map<object, readonly string[]>();
  let turns = 0;

  const begin = (
    ids: readonly string[],
    step: Step,
    batchSize?: number,
  ): ((outcome: Outcome) => void) | undefined => {
    if (traces.size === 0) return undefined;
    // Under an envelope, a request's id stands once for each of its instances.
    const own = new Set(ids);
    const ends = [...own].map((id) => traces.get(id)?.begin(step, batchSize ?? own.size));
    return ({ failed }) => ends.forEach((end) => end?.(failed));
  };

  return {
    request({ modelName, request }) {
      const trace = new RequestTrace(tracer, modelName, request);
      traceIds.set(request.processor, trace.id);
      if (!trace.isSampled) return undefined;
      traces.set(request.id, trace);
      return ({ failed }) => {
        traces.delete(request.id);
        trace.end(failed);
      };
    },
    stage: ({ name }) => begin(currentIds(), { stage: name }),
    // Whichever request asked for a turn, its runs serve all that are being generated for.
    run: ({ file }) =>
      turns > 0
        ? begin([...generations.values()].flat(), { file }, generations.size)
        : begin(currentIds(), { file }),
    generation(work) {
      generations.set(work, currentIds());
      return () => void generations.delete(work);
    },
    turn() {
      turns++;
      return () => void turns--;
    },
  };
}

import type { Subscriber } from '../../sdk/handler/observer.js';
import { toSeconds, type Declared } from './declared.js';

/**
 * Errors, latency and batch size. The frontend pays for each line, so a batch gives one latency, and
 * not one for each of its requests.
 *
 * @param isContinuous Then a batch is only a step, and each request has a latency of its own.
 */
export function requestMetrics(declared: Declared, isContinuous: boolean): Subscriber {
  const errors = declared('ts_model_errors_total', 'counter', 1);
  const latency = declared('ts_model_latency_seconds', 'histogram');
  const batchSize = declared('ts_model_batch_size', 'histogram');
  if (!errors && !latency && !batchSize) return {};

  let open = 0;
  return {
    request({ request }) {
      open++;
      return ({ failed, milliseconds }) => {
        open--;
        if (request.status === undefined) return;
        if (failed) errors?.(1, [request.status]);
        if (isContinuous) latency?.(toSeconds(milliseconds));
      };
    },
    batch({ size, metrics }) {
      // It only asks for the model's description.
      if (open === 0) return undefined;
      return ({ milliseconds }) => {
        batchSize?.(size, undefined, metrics);
        if (!isContinuous) latency?.(toSeconds(milliseconds), undefined, metrics);
      };
    },
  };
}

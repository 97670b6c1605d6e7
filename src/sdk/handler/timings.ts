import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import type { MetricsStore } from '../metrics/store.js';
import type { Outcome, Subscriber } from './observer.js';

/** Records the times that TorchServe's worker does. A stage's own needs `handler.profile`. */
export function timings(config: ModelConfig): Subscriber {
  return {
    batch: ({ metrics }) => recording(metrics, 'PredictionTime'),
    stage({ name, metrics }) {
      if (name === 'handle') return recording(metrics, 'HandlerTime');
      return config.handler?.profile ? recording(metrics, `ts_handler_${name}`) : undefined;
    },
  };
}

function recording(metrics: MetricsStore, name: string): (outcome: Outcome) => void {
  return ({ failed, milliseconds }) => {
    if (!failed) metrics.addTime(name, Math.round(milliseconds * 100) / 100);
  };
}

import type { Subscriber } from '../../sdk/handler/observer.js';
import type { MetricsStore } from '../../sdk/metrics/store.js';
import { declaredMetrics } from './declared.js';
import { generatorMetrics } from './generator-metrics.js';
import { requestMetrics } from './request-metrics.js';

/**
 * What records the ts_model_* metrics. This folder is loaded only if one of them is declared.
 *
 * @param store One that is written soon after anything is recorded in it.
 */
export function monitors(store: MetricsStore, isContinuous: boolean): Subscriber[] {
  const declared = declaredMetrics(store);
  return [requestMetrics(declared, isContinuous), generatorMetrics(declared)];
}

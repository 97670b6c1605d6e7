import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import { Context } from '../../sdk/handler/context.js';
import { RequestProcessor } from '../../sdk/handler/request-processor.js';
import { MetricsStore } from '../../sdk/metrics/store.js';

export interface MockContextOptions {
  modelName?: string;
  modelDir?: string;
  config?: ModelConfig;
  /** The headers of each request in the batch. By default there is one request, with none. */
  requests?: readonly Record<string, string>[];
}

/** A real context with a made-up batch, whose request ids are `request-0` and so on. */
export function mockContext({
  modelName = 'model',
  modelDir = process.cwd(),
  config,
  requests = [{}],
}: MockContextOptions = {}): Context {
  const requestIds = requests.map((_, idx) => `request-${idx}`);
  const batch = {
    requestIds,
    processors: requests.map((headers) => new RequestProcessor(headers)),
    metrics: new MetricsStore(requestIds, modelName),
    stoppingCriteria: null,
  };
  return new Context({
    modelName,
    modelDir,
    config,
    batchSize: requests.length,
    currentBatch: () => batch,
  });
}

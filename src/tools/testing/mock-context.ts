import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import { Context } from '../../sdk/handler/context.js';
import { RequestProcessor } from '../../sdk/handler/request-processor.js';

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
  const context = new Context(
    modelName,
    modelDir,
    null,
    requests.length,
    null,
    undefined,
    true,
    undefined,
    config,
  );
  context.metrics.requestIds = context.requestIds = requests.map((_, idx) => `request-${idx}`);
  context.requestProcessor = requests.map((headers) => new RequestProcessor(headers));
  return context;
}

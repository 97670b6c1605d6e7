import { join } from 'node:path';
import type { Metric } from '../../sdk/metrics/metric.js';
import { withDeclarations } from '../models/metrics-file.js';

/**
 * A whole metrics.yaml, if the handler recorded metrics that ours lacks. The file that `metrics_config`
 * names replaces the frontend's own, so one with the handler's metrics alone would lose all others.
 */
export function metricsAdvice(
  recorded: readonly Metric[],
  frontendResources: string,
): string | undefined {
  const file = withDeclarations(
    join(frontendResources, 'metrics.yaml'),
    recorded.map(({ name, unit, dimensions, metricType }) => ({
      name,
      unit,
      dimensionNames: dimensions.map((dimension) => dimension.name),
      type: metricType,
    })),
  );
  return (
    file &&
    `
# metrics.yaml: the frontend drops this handler's metrics unless they are declared.
# Save this whole file, and set metrics_config=<its path> in config.properties.
${file.trimEnd()}`
  );
}

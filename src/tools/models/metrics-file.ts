import { dump } from 'js-yaml';
import { readYamlMapping } from '../../formats/values/yaml.js';
import { readDeclarations, type MetricDefinition } from '../../sdk/metrics/definitions.js';

/** The text of a frontend's metrics.yaml with these model metrics added. Undefined if it has them all. */
export function withDeclarations(
  path: string,
  wanted: readonly MetricDefinition[],
): string | undefined {
  const known = readDeclarations(path);
  const byName = new Map(known.map((metric) => [metric.name, metric]));
  const missing = wanted.filter(({ name }) => !byName.has(name));
  if (missing.length === 0) return undefined;
  for (const metric of missing) byName.set(metric.name, metric);

  const byType: Record<string, object[]> = {};
  for (const { name, unit, dimensionNames, type } of byName.values())
    (byType[type] ??= []).push({ name, unit, dimensions: dimensionNames });
  // The frontend appends Hostname to each list of dimensions, so no two metrics may share one.
  const style = { flowLevel: 3, noRefs: true, lineWidth: -1 };
  return dump({ ...readYamlMapping(path), model_metrics: byType }, style);
}

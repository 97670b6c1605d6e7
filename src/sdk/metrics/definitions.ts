import { isRecord } from '../../formats/values/record.js';
import { readYamlMapping } from '../../formats/values/yaml.js';
import { MetricTypes, type MetricType } from './metric.js';

export interface MetricDefinition {
  name: string;
  unit: string;
  dimensionNames: readonly string[];
  type: MetricType;
}

/** The metrics that a model knows by name. They outlive batches; values do not. */
export class MetricDefinitions {
  private readonly known = new Map<string, Partial<Record<MetricType, MetricDefinition>>>();
  private readonly inConfig: Map<string, MetricDefinition> | undefined;

  /** @param configured The `model_metrics` of the frontend's file, if the worker was given one. */
  constructor(configured?: MetricDefinition[]) {
    this.inConfig = configured && new Map(configured.map((metric) => [metric.name, metric]));
    for (const definition of configured ?? []) this.set(definition);
  }

  get(name: string, type: MetricType): MetricDefinition | undefined {
    return this.known.get(name)?.[type];
  }

  set(definition: MetricDefinition): void {
    const { name, type } = definition;
    this.known.set(name, { ...this.known.get(name), [type]: definition });
  }

  keys(): string[] {
    return [...this.known].flatMap(([name, types]) =>
      Object.keys(types).map((type) => `${type}:${name}`),
    );
  }

  /** Why the frontend would drop a line with this name and number of dimensions, if it would. */
  objection(name: string, dimensionCount: number): string | undefined {
    if (!this.inConfig) return undefined;
    const declared = this.inConfig.get(name)?.dimensionNames;
    if (!declared) {
      return 'it is not under model_metrics in metrics.yaml, so the frontend drops it unless model_metrics_auto_detect=true';
    }
    if (declared.length === dimensionCount) return undefined;
    return `it has ${dimensionCount} dimensions but metrics.yaml declares [${declared.join(', ')}], so the frontend drops it`;
  }
}

/** Reads the `model_metrics` section of the frontend's `metrics.yaml`. */
export function readMetricsConfig(path: string): MetricDefinitions {
  return new MetricDefinitions(readDeclarations(path));
}

export function readDeclarations(path: string): MetricDefinition[] {
  try {
    const section = readYamlMapping(path).model_metrics ?? {};
    if (!isRecord(section)) throw new Error('model_metrics must map metric types to lists');
    return Object.entries(section).flatMap(([type, entries]) => readEntries(type, entries ?? []));
  } catch (cause) {
    throw new Error(`Cannot read the metrics config ${path}: ${(cause as Error).message}`, {
      cause,
    });
  }
}

function readEntries(type: string, entries: unknown): MetricDefinition[] {
  const metricType = Object.values(MetricTypes).find((known) => known === type);
  if (!metricType) throw new Error(`"${type}" is not one of counter, gauge and histogram`);
  if (!Array.isArray(entries)) throw new Error(`model_metrics.${type} must be a list`);
  return entries.map((entry: unknown, index) => {
    const { name, unit, dimensions } = isRecord(entry) ? entry : {};
    if (typeof name !== 'string' || typeof unit !== 'string' || !Array.isArray(dimensions)) {
      throw new Error(
        `entry ${index + 1} of model_metrics.${type} needs a name, a unit and dimensions`,
      );
    }
    return { name, unit, dimensionNames: dimensions.map(String), type: metricType };
  });
}

import { CachingMetric } from './caching-metric.js';
import { MetricDefinitions, type MetricDefinition } from './definitions.js';
import { Dimension, Metric, type MetricType } from './metric.js';

/** The ids of a batch by index, or the one id that stands for a load. */
export type RequestIds =
  | string
  | readonly string[]
  | Readonly<Record<number, string>>
  | ReadonlyMap<number, string>
  | null;

/** For the store of the load, which a handler may keep: gives that of the batch in progress. */
type Redirect = () => MetricsStore | undefined;
type Index = number | null;
type Dimensions = readonly Dimension[] | null;

/** The metrics of one batch. With an index, a metric belongs to that request; without, to all. */
export class MetricsStore {
  /** @internal */
  definitions: MetricDefinitions;
  /** @internal Called when an empty store gains a metric. */
  onFirstMetric: (() => void) | undefined;

  readonly #redirect: Redirect | undefined;
  #requestIds: RequestIds;
  #byKey = new Map<string, Metric>();

  constructor(requestIds: RequestIds, modelName: string);
  /** @internal */
  constructor(
    requestIds: RequestIds,
    modelName: string,
    definitions?: MetricDefinitions,
    redirect?: Redirect,
  );
  constructor(
    requestIds: RequestIds,
    readonly modelName: string,
    definitions = new MetricDefinitions(),
    redirect?: Redirect,
  ) {
    this.#redirect = redirect;
    this.#requestIds = requestIds;
    this.definitions = definitions;
  }

  get requestIds(): RequestIds {
    return this.#active.#requestIds;
  }

  set requestIds(requestIds: RequestIds) {
    this.#active.#requestIds = requestIds;
  }

  setRequestIds(requestIds: RequestIds): void {
    this.requestIds = requestIds;
  }

  /** The metrics not yet emitted, oldest first. */
  get store(): Metric[] {
    return [...this.#active.#byKey.values()];
  }

  /** The same metrics by `<name>-<unit>-<requestId>-<dimension>-...`. */
  get cache(): Record<string, Metric> {
    return Object.fromEntries(this.#active.#byKey);
  }

  addCounter(name: string, value: number, idx?: Index, dimensions?: Dimensions): void {
    this.addMetric(name, value, 'count', idx, dimensions, 'counter');
  }

  addTime(
    name: string,
    value: number,
    idx?: Index,
    unit: 'ms' | 's' = 'ms',
    dimensions?: Dimensions,
    metricType: MetricType = 'gauge',
  ): void {
    if (!['ms', 's'].includes(unit)) {
      throw new RangeError("the unit for a timed metric should be one of ['ms', 's']");
    }
    this.addMetric(name, value, unit, idx, dimensions, metricType);
  }

  addSize(
    name: string,
    value: number,
    idx?: Index,
    unit: 'MB' | 'kB' | 'GB' | 'B' = 'MB',
    dimensions?: Dimensions,
    metricType: MetricType = 'gauge',
  ): void {
    if (!['MB', 'kB', 'GB', 'B'].includes(unit)) {
      throw new RangeError("The unit for size based metric is one of ['MB','kB', 'GB', 'B']");
    }
    this.addMetric(name, value, unit, idx, dimensions, metricType);
  }

  addPercent(
    name: string,
    value: number,
    idx?: Index,
    dimensions?: Dimensions,
    metricType: MetricType = 'gauge',
  ): void {
    this.addMetric(name, value, 'percent', idx, dimensions, metricType);
  }

  /** An error belongs to no request. Text goes to the log, as the frontend keeps only numbers. */
  addError(name: string, value: number | string, dimensions?: Dimensions): void {
    this.#add(name, value, '', null, dimensions, 'counter');
  }

  addMetric(
    name: string,
    value: number,
    unit: string | null,
    idx?: Index,
    dimensions?: Dimensions,
    metricType: MetricType = 'counter',
  ): void {
    this.#add(name, value, unit ?? '', idOf(this.requestIds, idx), dimensions, metricType);
  }

  /** A metric from `metrics.yaml`, from `addMetricToCache`, or added before by name. */
  getMetric(metricName: string, metricType: MetricType = 'counter'): CachingMetric {
    const definition = this.definitions.get(metricName, metricType);
    if (definition) return this.#handleOf(definition);
    throw new Error(`Metric of type '${metricType}' and name '${metricName}' doesn't exist`);
  }

  addMetricToCache(
    metricName: string,
    unit: string,
    dimensionNames: readonly string[] = [],
    metricType: MetricType = 'counter',
  ): CachingMetric {
    const definition = { name: metricName, unit, dimensionNames, type: metricType };
    this.definitions.set(definition);
    return this.#handleOf(definition);
  }

  /** `<type>:<name>` for each metric that `getMetric` knows. */
  cacheKeys(): string[] {
    return this.definitions.keys();
  }

  /** @internal Empties this store. */
  take(): Metric[] {
    const metrics = [...this.#byKey.values()];
    this.#byKey.clear();
    return metrics;
  }

  get #active(): MetricsStore {
    return this.#redirect?.() ?? this;
  }

  #handleOf(definition: MetricDefinition): CachingMetric {
    return new CachingMetric(definition, (value, dimensions, requestId) => {
      const { name, unit, type } = definition;
      this.#active.#record(name, value, unit, requestId || null, dimensions, type);
    });
  }

  #add(
    name: string,
    value: number | string,
    unit: string,
    requestId: string | null,
    given: Dimensions | undefined,
    type: MetricType,
  ): void {
    if (given && !Array.isArray(given)) throw new TypeError('Please provide a list of dimensions');
    const dimensions: Dimension[] = given ? [...(given as Dimension[])] : [];
    const addDefault = (dimension: string, text: string): void => {
      if (dimensions.some((other) => other.name === dimension)) return;
      dimensions.push(new Dimension(dimension, text));
    };
    if (requestId !== null) addDefault('ModelName', this.modelName);
    addDefault('Level', requestId === null ? 'Error' : 'Model');

    if (!this.definitions.get(name, type)) {
      const dimensionNames = dimensions.map((dimension) => dimension.name);
      this.definitions.set({ name, unit, dimensionNames, type });
    }
    this.#active.#record(name, value, unit, requestId, dimensions, type);
  }

  #record(
    name: string,
    value: number | string,
    unit: string,
    requestId: string | null,
    dimensions: readonly Dimension[],
    type: MetricType,
  ): void {
    let key = `${name}-${unit}-${requestId ?? 'None'}`;
    for (const dimension of dimensions) key += `-${dimension.name}:${dimension.value}`;
    const existing = this.#byKey.get(key);
    if (existing) {
      existing.update(value);
      return;
    }
    this.#byKey.set(key, new Metric(name, value, unit, dimensions, requestId, type));
    if (this.#byKey.size === 1) this.onFirstMetric?.();
  }
}

function idOf(requestIds: RequestIds, idx: Index | undefined): string | null {
  if (requestIds === null || typeof requestIds === 'string') return requestIds;
  const byIndex = (
    requestIds instanceof Map ? Object.fromEntries(requestIds) : requestIds
  ) as Record<number, string>;
  const own = typeof idx === 'number' ? byIndex[idx] : undefined;
  if (own !== undefined) return own;
  const all = Array.isArray(byIndex) ? (byIndex as string[]) : Object.values(byIndex);
  // Under an envelope, a request's id stands once for each of its instances.
  return all.length === 1 ? (all[0] as string) : [...new Set(all)].join(',');
}

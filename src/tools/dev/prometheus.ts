import { hostname } from 'node:os';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { parseMetricLine } from '../../sdk/metrics/line.js';
import type { MetricType } from '../../sdk/metrics/metric.js';

type Labels = Record<string, string | number>;

/** The frontend's Prometheus page. Here a metric needs no entry in `metrics.yaml`. */
export class Metrics {
  readonly registry = new Registry();
  private readonly host = hostname();
  private readonly refused = new Set<string>();

  addWorkerLine(line: string): void {
    const metric = parseMetricLine(line);
    if (!metric) return;
    const labels = Object.fromEntries(metric.dimensions.map(({ name, value }) => [name, value]));
    try {
      this.add(
        metric.metricType,
        metric.name,
        metric.unit,
        { ...labels, Hostname: this.host },
        Number(metric.value),
      );
    } catch (error) {
      if (!this.refused.has(metric.name))
        console.error(`The metric ${metric.name} is not shown: ${(error as Error).message}`);
      this.refused.add(metric.name);
    }
  }

  countResponse(status: number): void {
    const name =
      status < 300 ? 'Requests2XX' : status >= 400 && status < 500 ? 'Requests4XX' : 'Requests5XX';
    this.add('counter', name, 'Count', { Level: 'Host', Hostname: this.host }, 1);
  }

  countInference(model: string, version: string | undefined, milliseconds: number): void {
    const labels = { model_name: model, model_version: version ?? 'default', hostname: this.host };
    this.add('counter', 'ts_inference_requests_total', 'Count', labels, 1);
    this.add(
      'counter',
      'ts_inference_latency_microseconds',
      'Microseconds',
      labels,
      milliseconds * 1000,
    );
  }

  private add(type: MetricType, name: string, unit: string, labels: Labels, value: number): void {
    const config = {
      name,
      help: `Torchserve prometheus ${type} metric with unit: ${unit}`,
      labelNames: Object.keys(labels),
      registers: [this.registry],
    };
    const known = this.registry.getSingleMetric(name);
    if (type === 'counter')
      (known instanceof Counter ? known : new Counter(config)).inc(labels, value);
    else if (type === 'gauge')
      (known instanceof Gauge ? known : new Gauge(config)).set(labels, value);
    else (known instanceof Histogram ? known : new Histogram(config)).observe(labels, value);
  }
}

import { join } from 'node:path';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { Dimension, emitMetrics, MetricsStore, MetricTypes } from '../../../src/public/index.js';
import { readMetricsConfig } from '../../../src/sdk/metrics/definitions.js';
import { folderWith } from '../../support/files.js';

/** The frontend's own pattern for a metric line. */
const FRONTEND =
  /^\[METRICS]\s*([\w\s]+)\.([\w\s]+):([0-9\-,.e]+)\|#([^|]*)(\|#type:([^|,]+))?\|#hostname:([^,]+),([^,]+)(,(.*))?$/;

const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
const key = (name, unit, id) => `${name}-${unit}-${id}-ModelName:m-Level:Model`;
let store;
beforeEach(() => {
  store = new MetricsStore({ 0: 'abc', 1: 'xyz' }, 'm');
  warn.mockClear();
});

function emitted(metrics = store) {
  let text = '';
  emitMetrics(metrics, (lines) => (text += lines));
  const lines = text.split('\n').slice(0, -1);
  for (const line of lines) expect(line).toMatch(FRONTEND);
  return lines.map((line) => line.replace(/^\[METRICS]|\|#hostname:[^,]+,\d+/g, ''));
}

test('a counter adds up within its request, and one without an index belongs to the batch', () => {
  store.addCounter('Calls', 1, 1);
  store.addCounter('Calls', 3, 1);
  store.addCounter('Calls', 5);
  expect(store.cache[key('Calls', 'count', 'xyz')].value).toBe(4);
  expect(store.cache[key('Calls', 'count', 'abc,xyz')].value).toBe(5);
  expect(store.store.map(({ name, requestId }) => [name, requestId])).toEqual([
    ['Calls', 'xyz'],
    ['Calls', 'abc,xyz'],
  ]);
});

test.each([
  [['abc', 'xyz']],
  [
    new Map([
      [0, 'abc'],
      [1, 'xyz'],
    ]),
  ],
])('ids may be given as %o', (ids) => {
  const metrics = new MetricsStore(ids, 'm');
  metrics.addPercent('A', 1, 0);
  metrics.addPercent('B', 1, null);
  expect(Object.keys(metrics.cache)).toEqual([
    key('A', 'percent', 'abc'),
    key('B', 'percent', 'abc,xyz'),
  ]);
});

test('units read as their long names', () => {
  store.addTime('A', 1);
  store.addTime('B', 1, 0, 's');
  for (const unit of ['GB', 'MB', 'kB', 'B']) store.addSize('C', 1, 0, unit);
  store.addMetric('D', 1, 'widgets');
  expect(store.store.map(({ unit }) => unit).join()).toBe(
    'Milliseconds,Seconds,Gigabytes,Megabytes,Kilobytes,Bytes,widgets',
  );
});

test('a wrong unit throws the message that Python does', () => {
  expect(() => store.addTime('A', 1, 0, 'h')).toThrow(
    "the unit for a timed metric should be one of ['ms', 's']",
  );
  expect(() => store.addSize('A', 1, 0, 'TB')).toThrow(
    "The unit for size based metric is one of ['MB','kB', 'GB', 'B']",
  );
});

test('an error may hold text, which goes to the log and not to a line', () => {
  store.addError('Broken', 'Wrong values');
  expect(store.cache['Broken--None-Level:Error'].value).toBe('Wrong values');
  expect(emitted()).toEqual([]);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('Wrong values'));
});

test('a gauge emits its last value and a histogram all of them, once', () => {
  for (const value of [1, 2]) {
    store.addTime('Gauge', value, 0);
    store.addTime('Spread', value, 0, 'ms', [new Dimension('Level', 'Own')], MetricTypes.HISTOGRAM);
  }
  expect(emitted()).toEqual([
    'Gauge.Milliseconds:2|#ModelName:m,Level:Model|#type:GAUGE,abc',
    'Spread.Milliseconds:1|#Level:Own,ModelName:m|#type:HISTOGRAM,abc',
    'Spread.Milliseconds:2|#Level:Own,ModelName:m|#type:HISTOGRAM,abc',
  ]);
  expect(emitted()).toEqual([]);
});

test('what the frontend would drop is written in a form that it keeps', () => {
  const dimensions = [new Dimension('A', 'x|y,z:w\n[METRICS]\u2028'), new Dimension('B', '')];
  store.addMetric('my-metric.v 2', 1e21, 'a/b', 0, dimensions, 'gauge');
  expect(emitted()).toEqual([
    'my_metric_v_2.a_b:1e21|#A:x_y_z_w_[METRICS]_,B:_,ModelName:m,Level:Model|#type:GAUGE,abc',
  ]);
});

test.each([
  [NaN, /cannot read the value NaN/],
  [-1, /cannot go down/],
])('a counter of %d is left out, with one warning', (value, why) => {
  for (let batch = 0; batch < 2; batch++) {
    store.addCounter('Odd', value);
    expect(emitted()).toEqual([]);
  }
  expect(warn.mock.calls).toEqual([[expect.stringMatching(why)]]);
});

describe('with a metrics config', () => {
  const configured = (yaml) => readMetricsConfig(join(folderWith({ 'm.yaml': yaml }), 'm.yaml'));
  const yaml =
    'dimensions: [&level Level]\nmodel_metrics:\n  gauge:\n    - {name: Depth, unit: ms, dimensions: [Queue, *level]}\n';
  beforeEach(() => {
    store = new MetricsStore(['abc'], 'm', configured(yaml));
  });

  test('getMetric finds a declared metric and one added to the cache', () => {
    store.addMetricToCache('Hits', 'count');
    store.getMetric('Depth', MetricTypes.GAUGE).addOrUpdate(7, ['q', 'Model'], 'abc');
    store.getMetric('Hits').addOrUpdate(2);
    expect(emitted()).toEqual([
      'Depth.Milliseconds:7|#Queue:q,Level:Model|#type:GAUGE,abc',
      'Hits.Count:2|#|#type:COUNTER',
    ]);
    expect(store.cacheKeys()).toEqual(['gauge:Depth', 'counter:Hits']);
    expect(() => store.getMetric('Depth')).toThrow(
      "Metric of type 'counter' and name 'Depth' doesn't exist",
    );
  });

  test('an undeclared metric, or one with other dimensions, gets one warning', () => {
    for (let batch = 0; batch < 2; batch++) {
      store.addCounter('New', 1);
      store.addTime('Depth', 1, 0, 'ms', [new Dimension('Extra', 'x')]);
      emitted();
    }
    expect(warn.mock.calls.flat()).toEqual([
      expect.stringMatching(/New .* model_metrics_auto_detect/),
      expect.stringMatching(/Depth .* 3 dimensions .* \[Queue, Level]/),
    ]);
  });

  test.each([
    ['model_metrics: {timer: []}', /"timer" is not one of/],
    ['model_metrics: {gauge: [{name: A}]}', /entry 1 of model_metrics.gauge needs/],
  ])('%s is refused', (text, message) => expect(() => configured(text)).toThrow(message));
});

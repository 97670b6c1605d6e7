import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { ignoredKeys } from '../../../src/formats/model-dir/ignored-config.js';
import { readModelConfigFile } from '../../../src/formats/model-dir/model-config.js';
import { folderWith } from '../../support/files.js';

const BUILT_IN = {};
const custom = (code = '', settings = undefined) => ({ code: () => code, settings });
const warningsOf = (yaml, reader) => ignoredKeys(load(yaml), 'c.yaml', reader);

test.each([
  ['batchsize: 8', 'batchSize?'],
  ['batch_size: 8', 'batchSize?'],
  ['BatchSize: 8', 'batchSize?'],
  ['bacthSize: 8', 'batchSize?'],
  ['max-batch-delay: 8', 'maxBatchDelay?'],
  ['max_batch_size: 8', 'batchSize?'],
  ['maxWorker: 2', 'maxWorkers?'],
  ['min_worker: 2', 'minWorkers?'],
  ['clientTimeoutInMillis: 2', 'clientTimeoutInMills?'],
  ['topk: 3', 'topk, indented under "handler:"?'],
  ['handler.topk: 3', 'topk, indented under "handler:"?'],
  ['handler:\n\u00a0\u00a0topk: 3', 'topk, indented under "handler:"?'],
  ['threads: 2', 'threads, indented under "node:"?'],
  ['thraeds: 2', 'threads, indented under "node:"?'],
  ['hander: {topk: 3}', 'handler?'],
  ['Node: {threads: 2}', 'node?'],
  ['handler: {batchSize: 8}', 'batchSize, at the top level?'],
  ['handler: {threads: 2}', 'threads, indented under "node:"?'],
])('%j is taken for %s', async (yaml, meant) => {
  for (const reader of [BUILT_IN, custom()])
    expect(await warningsOf(yaml, reader)).toEqual([
      expect.stringContaining(`Did you mean ${meant}`),
    ]);
});

test("TorchServe's own keys get no warning", async () => {
  // The cases of ModelConfig.build in TorchServe 0.12.0, and the sections that its Python reads.
  const keys = `minWorkers maxWorkers batchSize maxBatchDelay responseTimeout startupTimeout deviceType
    parallelType parallelLevel deviceIds torchrun maxRetryTimeoutInSec clientTimeoutInMills jobQueueSize
    useJobTicket sequenceMaxIdleMSec sequenceTimeoutMSec maxSequenceJobQueueSize maxNumSequence
    continuousBatching sequenceBatching asyncCommunication useVenv handler pt2 dali deepspeed pippy
    micro_batching`;
  const yaml = keys.replace(/(\w+)\s*/g, '$1:\n');
  expect(await warningsOf(yaml, BUILT_IN)).toEqual([]);
});

test.each([
  ['database: {host: a}\nmodel: {a: 1}\nmode: {a: 1}\nlabels: {a: 1}\nworkers: {a: 1}', ''],
  ['greeting: hello', ''],
  ['threshold: 0.5', 'const { threshold } = context.modelYamlConfig;'],
  ['handlers: {a: 1}', 'context.modelYamlConfig.handlers'],
  ['handler: {batchSize: 8}', 'context.modelYamlConfig.handler.batchSize'],
])("a custom handler's own %j gets no warning", async (yaml, code) => {
  expect(await warningsOf(yaml, custom(code))).toEqual([]);
});

test('a key that a custom handler looks for under handler: is misplaced at the top', async () => {
  const misplaced = [expect.stringContaining('indented under "handler:"')];
  expect(await warningsOf('topk: 1', custom('c.modelYamlConfig.handler?.topk'))).toEqual(misplaced);
  expect(await warningsOf('greeting: a', custom('', new Set(['greeting'])))).toEqual(misplaced);
});

test('a built-in has no sections of its own', async () => {
  expect(await warningsOf('database: {host: a}', BUILT_IN)).toEqual([
    expect.stringContaining('database in c.yaml is ignored'),
  ]);
});

test('a no-break space that breaks the YAML is named', () => {
  const path = join(folderWith({ c: 'batchSize: 8\nmaxBatchDelay:\u00a05\nminWorkers: 1\n' }), 'c');
  expect(() => readModelConfigFile(path)).toThrow('line 2 has a no-break space');
});

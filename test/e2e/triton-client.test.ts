// Triton's own HTTP client, against a stock TorchServe.

import { beforeAll, expect, test } from 'vitest';
import { outputOf, pack } from '../support/command.js';
import { folderWith, modelDir, readFixture } from '../support/files.js';
import { blocksOf } from '../support/readme.js';
import { python, PYTHON, startStock } from '../support/torchserve.js';

const { request, answer } = readFixture('generators.json').llama['a list'];
const MODELS = [
  { name: 'model', from: 'affine', handler: 'base_handler' },
  { name: 'identity', from: 'every-type', handler: 'base_handler' },
  {
    name: 'writer',
    from: 'llama',
    handler: 'text_generation',
    config: { continuousBatching: true, minWorkers: 1, maxWorkers: 1 },
  },
];
const documented = blocksOf('docs/reference/v2-clients.md')
  .filter(({ language }) => language === 'python')
  .map(({ text }) => text)
  .join('\n');
const store = folderWith();
beforeAll(() =>
  Promise.all(MODELS.map((model) => pack([modelDir(model), '--export-path', store]))),
);

test.each([{}, { service_envelope: 'kservev2' }])(
  'tritonclient.http gets right answers and readable errors from a server with %j',
  async (properties) => {
    const server = await startStock(store, { properties });
    const { host } = new URL(server.inference);
    const generation = [request.inputs, request.parameters].map((value) => JSON.stringify(value));
    const [seen, printed] = await Promise.all([
      python('triton_client.py', host, ...generation),
      outputOf(PYTHON, ['-c', documented.replace('127.0.0.1:8080', host)]),
    ]).finally(server.stop);
    expect(printed).toMatch(/^\[\[ 7\. 10\.]]\nHello./);

    const product = [
      [7, 10],
      [15, 22],
    ];
    const refused = (message) => ['400', expect.stringMatching(message)];
    expect(seen.unchanged).toHaveLength(13);
    expect(seen).toMatchObject({
      id: 'mine',
      defaults: product,
      json: product,
      large: true,
      best: [['10.000000:1'], ['22.000000:1']],
      generated: answer,
      generatedFromJson: answer,
      wrongType: refused(/^Invalid input: "x": its type is "INT32", and the model takes float32$/),
      wrongOutput: refused(/^Invalid input: the model has no output "z"; it gives "y"$/),
      wrongParameter: refused(/^Invalid parameter: max_new_tokens must be/),
      compressed: refused(/^Invalid \w+: the body is compressed with gzip/),
      // These are the frontend's own, which have no `error`. The client shows their bodies.
      noModel: ['404', expect.stringContaining('Model not found: other')],
      version: ['404', expect.stringContaining('Requested resource is not found')],
    });
  },
);

// Requests that cost far more than their size suggests, each between two ordinary ones, on stock TorchServe.

import { readFileSync } from 'node:fs';
import sharp from 'sharp';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { peakMemoryOf } from '../../src/tools/worker-client/peak-memory.js';
import { pack } from '../support/command.js';
import { blackPng, emptyMaps, tokenRows } from '../support/costly.js';
import { fixture, folderWith } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { exported } from '../support/real-models.js';
import { startStock } from '../support/torchserve.js';

const MOST_MEMORY = 2e9;
const MINILM = 'Xenova/all-MiniLM-L6-v2';

const asJson = (value) => ({ type: 'application/json', body: JSON.stringify(value) });
const asBytes = (body) => ({ type: 'application/octet-stream', body });
const asMaps = (count) => ({ type: 'application/msgpack', body: emptyMaps(count) });

const plain = (width, height) =>
  sharp({ create: { width, height, channels: 3, background: '#4080c0' }, limitInputPixels: false });
const fourOf = (body) => Array(4).fill(asBytes(body));

/** `shows` is in the ordinary request's answer. Each of `costly` gives the requests that share a batch with two of those. */
const MODELS = {
  fill_mask: {
    source: ['google-bert/bert-base-uncased', '--task', 'fill-mask'],
    ordinary: asJson({ inputs: 'Paris is the capital of [MASK].' }),
    shows: 'paris is the capital of france.',
    costly: {
      '256 masks with top_k 10,000': () => [
        asJson({ inputs: Array(256).fill('[MASK]'), parameters: { top_k: 10_000 } }),
      ],
    },
  },
  text_classifier: {
    source: ['distilbert/distilbert-base-uncased-finetuned-sst-2-english'],
    ordinary: asJson({ inputs: 'A gorgeous, witty, seductive film.' }),
    shows: '"POSITIVE":0.99',
    costly: {
      '512 texts with one pair of 508 words': () => [
        asJson({ text: Array(512).fill('a'), text_pair: 'cat '.repeat(508) }),
      ],
      '20 texts with a pair of one 650,000-letter word': () => [
        asJson({ text: Array(20).fill('a'), text_pair: 'a'.repeat(650_000) }),
      ],
      '6 MB of empty maps in MessagePack': () => [asMaps(6e6)],
      'as many empty maps as are allowed, four times': () => Array(4).fill(asMaps(2 ** 21 - 1)),
    },
  },
  question_answering: {
    source: ['distilbert/distilbert-base-cased-distilled-squad'],
    ordinary: asJson({ question: 'Who rang?', context: 'At noon Ada rang the bell.' }),
    shows: '"answer":"Ada"',
    costly: {
      '16 questions on 650,000 full stops': () => [
        asJson({ question: Array(16).fill('Who?'), context: '.'.repeat(650_000) }),
      ],
    },
  },
  token_classification: {
    source: ['dslim/bert-base-NER'],
    ordinary: asJson({ inputs: 'She lives in London.' }),
    shows: '"word":"London"',
    costly: {
      '500 tokens with 150,000 labels to ignore': () => [
        asJson({
          inputs: 'cat '.repeat(500),
          parameters: { ignore_labels: Array.from({ length: 150_000 }, (_, at) => `L${at}`) },
        }),
      ],
    },
  },
  feature_extraction: {
    source: [MINILM],
    ordinary: asJson({ inputs: 'The cat sat.' }),
    shows: /^\[(-?[\d.e-]+,){383}-?[\d.e-]+\]$/,
    costly: { '2,048 short inputs': () => [asJson({ inputs: Array(2048).fill('A cat.') })] },
  },
  base_handler: {
    source: [MINILM],
    ordinary: asJson(tokenRows(1, 3)),
    shows: /(-?[\d.e-]+,){383}-?[\d.e-]+\]/,
    costly: { '200 rows of 512 ids': () => [asJson(tokenRows(200, 512))] },
  },
  image_classifier: {
    source: ['microsoft/resnet-50'],
    ordinary: asBytes(readFileSync(fixture('images/wide.jpg'))),
    shows: /^\{"[a-z]/i,
    costly: {
      'four progressive JPEGs of 13,370 pixels square': async () =>
        fourOf(await plain(13_370, 13_370).jpeg({ progressive: true }).toBuffer()),
      'four PNGs of 890,000x200': () => fourOf(blackPng(890_000, 200)),
      'a PNG of 1x99,000,000': () => [asBytes(blackPng(1, 99e6))],
      'a PNG of 1x9,900,000': () => [asBytes(blackPng(1, 9.9e6))],
    },
  },
};

describe.each(Object.entries(MODELS))('%s', (handler, { source, ordinary, shows, costly }) => {
  let server, expected;
  const pid = async () => (await server.workersOf('model'))[0].pid;

  async function send({ type, body }) {
    const init = { method: 'POST', headers: { 'content-type': type }, body };
    const response = await fetch(`${server.inference}/predictions/model`, init);
    return { status: response.status, answer: await response.json() };
  }

  beforeAll(async () => {
    const { dir } = await exported(...source, '--no-verify');
    // The delay is long enough for all of a test's requests to share a batch.
    const store = folderWith({ 'config.yaml': 'batchSize: 6\nmaxBatchDelay: 1500\n' });
    const flags = ['--model-name', 'model', '--handler', handler, '--config-file', 'config.yaml'];
    await pack([dir, ...flags, '--export-path', store], { cwd: store });
    server = await startStock(store, { models: ['model.mar'] });
    const alone = await send(ordinary);
    expect(JSON.stringify(alone.answer)).toMatch(shows);
    expected = withNumbersWithin(1e-4, alone);
  });
  afterAll(() => server?.stop());

  test.each(Object.entries(costly))('%s', async (title, make) => {
    const [worker, requests] = [await pid(), await make()];
    const start = performance.now();
    const [first, ...own] = await Promise.all([ordinary, ...requests, ordinary].map(send));
    const seconds = (performance.now() - start) / 1000;

    expect([first, own.pop()]).toEqual([expected, expected]);
    for (const { answer } of own.filter(({ status }) => status !== 200))
      expect(answer.message).toMatch(/^Invalid |responseTimeout|max_response_size/);
    expect(await pid()).toBe(worker);
    expect(peakMemoryOf(worker)).toBeLessThan(MOST_MEMORY);
    const megabytes = Math.round(peakMemoryOf(worker) / 1e6);
    const statuses = own.map(({ status }) => status).join(' ');
    process.stdout.write(`${title}: ${statuses} in ${seconds.toFixed(1)} s, ${megabytes} MB\n`);
  });
});

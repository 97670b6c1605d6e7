// How the proof judges a generator's steps, with stand-ins for Python and for the worker.

import { expect, test } from 'vitest';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import { askPipeline } from '../../../src/tools/export/proof/ask-pipeline.js';
import { asAnswer } from '../../../src/tools/export/proof/check-answers.js';
import { checkCache } from '../../../src/tools/export/proof/check-steps.js';
import { Evidence } from '../../../src/tools/export/proof/evidence.js';
import { jsonSample } from '../../../src/tools/export/proof/requests.js';
import { againstPython } from '../../../src/tools/export/proof/rounds.js';

/** @param tieOf The first tie of an input, under a limit. */
async function asked(inputs, parameters, tieOf) {
  const task = taskOfHandler('text_generation');
  const python = {
    call: async (method, { input, options } = {}) =>
      method === 'answer'
        ? {
            result: options.max_new_tokens,
            raw: [],
            steps: { beams: options.num_beams, firstTie: tieOf(input, options.max_new_tokens) },
          }
        : { name: 'Python', decoding: {} },
  };
  const samples = inputs.map((name) => jsonSample(name, { inputs: name, parameters }));
  return askPipeline(python, { task, proof: await task.proof(), graph: '', handler: {} }, samples);
}

test('a generation is compared up to its first near tie, and the report says so', async () => {
  const ties = { early: 0, late: 3, never: Infinity };
  const { cases, notes } = await asked(
    Object.keys(ties),
    { max_new_tokens: 9, min_new_tokens: 9, do_sample: true, num_beams: 1 },
    (input, limit) => (ties[input] < limit ? ties[input] : null),
  );
  const greedy = { do_sample: false, num_beams: 1 };
  expect(cases.map(({ sample, answer }) => [JSON.parse(sample.body), answer])).toEqual([
    [{ inputs: 'late', parameters: { ...greedy, max_new_tokens: 3, min_new_tokens: 3 } }, 3],
    [{ inputs: 'never', parameters: { ...greedy, max_new_tokens: 9, min_new_tokens: 9 } }, 9],
  ]);
  expect(notes).toEqual([
    'Generation was compared greedily.',
    expect.stringContaining('early after 0, late after 3'),
  ]);
});

test('a search with a near tie is kept whole, and also cut until no tie is left', async () => {
  const ties = { 9: 5, 5: 4 };
  const parameters = { max_new_tokens: 9, num_beams: 2 };
  const { cases } = await asked(['a'], parameters, (_, limit) => ties[limit] ?? null);
  expect(cases.map(({ answer, isTied }) => [answer, isTied])).toEqual([
    [4, undefined],
    [9, true],
  ]);
});

const PROMPT = [7, 8];
/** Each word is a row, whose digits are its tokens. A row with a `?` only just went on. */
const rowsOf = (text) =>
  ['', ...text.split(' ')].map((word) => ({
    prompt: PROMPT,
    generated: Array.from(word.replace('?', ''), Number),
    logits: [parseInt(`0${word}`), 1],
    isClose: word.endsWith('?'),
  }));

function caseOf(text, more = {}) {
  const rows = rowsOf(text);
  const length = rows.at(-1).generated.length + 1;
  const steps = { prompt: PROMPT, beams: 2, length, rows, tolerance: 0.01, ...more };
  const isTied = text.includes('?') || more.mayEndOtherwise;
  return { sample: jsonSample('a', 'a'), answer: ['right'], calls: [{ raw: [], steps }], isTied };
}

test.each([
  [0, []],
  [0.1, [{ stage: 'cache', detail: expect.stringMatching(/^in a batch, the logits of step 3/) }]],
])('a row that is off by %d in a batch gives the faults %j', (error, faults) => {
  const [start, one, two] = rowsOf('1 12');
  const stranger = { ...one, prompt: [7, 9], logits: [50, 50] };
  const served = [stranger, two, { ...two, logits: [12, 1 + error] }, one, start];
  const evidence = new Evidence();
  checkCache(caseOf('1 12'), served, evidence, 'in a batch');
  expect(evidence.faults).toMatchObject(faults);
});

const CLOSE_END = { mayEndOtherwise: true };

test.each([
  ['the same beams in another order', caseOf('1 2 13 14'), '2 1 14 13', 'right', undefined],
  ['the other side of a near tie', caseOf('1 2? 13 24'), '1 5 13 56', 'other', undefined],
  ['a step more after a close end', caseOf('1 2', CLOSE_END), '1 2 13 14', 'other', undefined],
  ['another text after a close end', caseOf('1 2', CLOSE_END), '1 2', 'other', undefined],
  ['another text from the same beams', caseOf('1 2? 13 24'), '1 2 13 24', 'other', /expected/],
  ['a lost beam after a near tie', caseOf('1 2? 13 24'), '1 2 13 25', 'right', /ends in \[2, 4]/],
  ['a lost beam before a near tie', caseOf('1 2 13 24?'), '1 5 13 56', 'other', /ends in \[2]/],
  ['too few beams', caseOf('1 2? 13 24'), '1 13', 'right', /2 beams, and the worker 1/],
  ['too many beams', caseOf('1 2 13 24'), '1 2 3 13 24 35', 'right', /and the worker 3/],
  ['a search that ends late', caseOf('1 2'), '1 2 13 14', 'right', /worker's goes on/],
  ['a search that ends early', caseOf('1 2 13 14'), '1 2', 'right', /seen to take 2/],
  ['no steps at all', caseOf('1', { beams: 1 }), undefined, 'right', /seen to take 0/],
])('a worker with %s is judged rightly', async (_name, each, rows, text, fault) => {
  const answer = asAnswer([text]);
  const worker = {
    alone: async () => ({ answer, runs: [], steps: rows ? rowsOf(rows) : [] }),
    side: { name: 'the worker', batchSize: 1, send: async () => [answer], memory() {} },
    batches: [],
  };
  const evidence = new Evidence();
  await againstPython(worker, [each], evidence);
  expect(evidence.faults).toMatchObject(
    fault ? [{ stage: 'head', detail: expect.stringMatching(fault) }] : [],
  );
});

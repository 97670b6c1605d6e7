import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, startDev } from '../../support/command.js';
import { fixture, folderWith, modelDir, ROOT } from '../../support/files.js';
import { json, rest, serve } from '../../support/worker.js';
import { gateFor, mockServer } from './mock-server.js';

const SQUAD_2 = readFileSync(join(ROOT, 'test/tools/measure/squad-2.json'), 'utf8');
const fileOf = (qas) => JSON.stringify({ data: [{ paragraphs: [{ context: 'Ada did.', qas }] }] });
const entry = (id, text = 'Ada') => ({ id, question: `${id}?`, answers: [{ text }] });
const span = (answer, start_logit, end_logit = 0) => ({ answer, start_logit, end_logit });
const answering = (answerTo) =>
  mockServer(async (body, response) => {
    const answer = await answerTo(JSON.parse(body).question);
    response.statusCode = answer ? 200 : 503;
    response.end(JSON.stringify(answer ?? { message: 'Busy' }));
  });

async function squad(url, file, flags = ['--json'], files = {}) {
  const cwd = folderWith({ 'dev.json': file, ...files });
  const args = ['squad', url, '--predict-file', 'dev.json', '--output-dir', 'out', ...flags];
  const result = await cli(args, { cwd });
  const textOf = (name) => readFileSync(join(cwd, 'out', `${name}.json`), 'utf8');
  return {
    ...result,
    textOf,
    has: (name) => existsSync(join(cwd, 'out', `${name}.json`)),
    read: (name) => JSON.parse(textOf(name)),
    report: () => JSON.parse(result.stdout),
  };
}

test('asks for 20 answers of 30 tokens, 20 at a time, and writes them in the order of the file', async () => {
  const gate = gateFor(20);
  const { url, seen, load } = await answering(async () => {
    await gate();
    return [span('did', 1), span('Adá', 1, Math.log(3))];
  });
  const ids = Array.from({ length: 50 }, (_, index) => 50 - index);
  const run = await squad(
    url,
    fileOf(ids.map((id) => entry(id, id > 10 ? 'adá!' : 'Adá did'))),
    [],
  );
  expect([run.code, seen.length, load.most, run.has('null_odds')]).toEqual([0, 50, 20, false]);
  expect(JSON.parse(seen[0].body).parameters).toMatchObject({ top_k: 20, max_answer_len: 30 });
  // Forty exact, and ten with an F1 of 2/3.
  expect(run.stdout).toMatch(/^Exact match +80.00\nF1 +93.33\nRequests +50 .*p99/s);
  expect(run.textOf('predictions')).toBe(
    `{\n${ids.map((id) => `    "${id}": "Ad\\u00e1"`).join(',\n')}\n}\n`,
  );
  expect(run.read('nbest_predictions')[7]).toEqual([
    { text: 'Adá', probability: expect.closeTo(0.75, 9), start_logit: 1, end_logit: Math.log(3) },
    { text: 'did', probability: expect.closeTo(0.25, 9), start_logit: 1, end_logit: 0 },
  ]);
});

test('ranks a text by its highest logits', async () => {
  const { url } = await answering(() => [
    span('did', 2),
    { ...span('Ada', 1), best_start_logit: 2, best_end_logit: 1 },
  ]);
  const run = await squad(url, fileOf([entry('a')]));
  expect(run.read('nbest_predictions').a).toMatchObject([
    { text: 'Ada', start_logit: 2, end_logit: 1 },
    { text: 'did' },
  ]);
});

describe('SQuAD 2', () => {
  const REPLIES = {
    'Who keeps it?': [{ ...span('Ada', 5, 4), null_start_logit: -1, null_end_logit: -2 }],
    'What is kept?': [span('lighthouse', 3, 3), span('', 1, 1)],
    'When was it lit?': [span('', 2, 2), span('1902', 1, 2)],
    'Who built it?': [span('', 4, 4), span('Ada', 1, 1)],
    'When did it close?': [span('1902', 2, 1), span('', 1, 1)],
  };

  test('predicts no answer where the odds favour that, and scores both kinds of question', async () => {
    const { url } = await answering((question) => REPLIES[question]);
    const run = await squad(url, SQUAD_2);
    expect(run.read('null_odds')).toEqual({ who: -12, what: -4, when: 1, built: 6, dark: -1 });
    expect(run.read('predictions')).toEqual({
      who: 'Ada',
      what: 'lighthouse',
      when: '',
      built: '',
      dark: '1902',
    });
    expect(run.read('nbest_predictions').who.map(({ text }) => text)).toEqual(['Ada', '']);
    expect(run.report().scores).toMatchObject({
      exact: 40,
      f1: expect.closeTo((100 * (2 + 2 / 3)) / 5, 9),
      total: 5,
      HasAns_exact: expect.closeTo(100 / 3, 9),
      HasAns_total: 3,
      NoAns_exact: 50,
      NoAns_total: 2,
      best_f1: expect.closeTo((100 * (3 + 2 / 3)) / 5, 9),
      best_f1_thresh: -4,
    });
  });

  test('the threshold moves the line, and the list keeps both sides of the odds', async () => {
    const { url } = await answering((question) => REPLIES[question]);
    const run = await squad(url, SQUAD_2, [
      '--null-score-diff-threshold',
      '-4',
      '--n-best-size',
      '1',
    ]);
    expect(run.stdout).toMatch(
      /^Exact match +60.00\nF1 +73.33\nAnswerable .*\nUnanswerable +exact match 100.00/,
    );
    expect(run.read('nbest_predictions').built.map(({ text }) => text)).toEqual(['', 'Ada']);
  });
});

describe('question_answering', () => {
  const files = { 'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') } };
  const model = modelDir({ from: 'question-answering', handler: 'question_answering', files });

  test('gives the logits of no answer, even where that is not among the best', async () => {
    const worker = await serve(model);
    const ask = async (top_k) =>
      json(
        await worker.one(
          rest({
            question: 'who',
            context: 'a b c d e f g',
            parameters: { top_k, return_logits: true, handle_impossible_answer: true },
          }),
        ),
      );
    const none = (await ask(1000)).find(({ answer }) => answer === '');
    expect(await ask(1)).toMatchObject({
      answer: expect.stringMatching(/./),
      null_start_logit: none.start_logit,
      null_end_logit: none.end_logit,
    });
  });

  test("keeps a text's first logits, and gives a later window's higher ones beside them", async () => {
    const worker = await serve(model);
    const ask = async (context) => {
      const parameters = { top_k: 1000, return_logits: true, max_seq_len: 10, doc_stride: 0 };
      return json(await worker.one(rest({ question: 'w', context, parameters })));
    };
    // Each half fills one window, and alone gives that window's logits.
    const halves = ['a b c d e f', 'f e d c b a'];
    const [first, second] = [await ask(halves[0]), await ask(halves[1])];
    const both = await ask(halves.join(' '));
    const logitsOf = (answers, text, prefix = '') => {
      const found = answers.find(({ answer }) => answer === text);
      return [found[`${prefix}start_logit`], found[`${prefix}end_logit`]];
    };
    const near = (pair) => pair.map((logit) => expect.closeTo(logit, 4));
    const areHigher = [...'abcdef'].map((text) => {
      const [early, late] = [logitsOf(first, text), logitsOf(second, text)];
      const isHigher = late[0] + late[1] > early[0] + early[1];
      expect(logitsOf(both, text)).toEqual(near(early));
      expect(logitsOf(both, text, 'best_')).toEqual(isHigher ? near(late) : [undefined, undefined]);
      return isHigher;
    });
    expect(new Set(areHigher).size).toBe(2);
  });

  test('answers --question from its --context', async () => {
    const { url } = await startDev([`qa=${model}`]);
    const args = [
      'squad',
      `${url}/predictions/qa`,
      '--question',
      'who',
      '--context',
      'a b c d e f g',
    ];
    const { answer, nbest, scores, firstChunkMs } = JSON.parse(
      (await cli([...args, '--json'])).stdout,
    );
    expect([answer, nbest.length, scores, firstChunkMs]).toEqual([nbest[0].text, 20, null, null]);
    expect('a b c d e f g').toContain(answer);
    expect((await cli(args)).stdout).toMatch(new RegExp(`^Answer +${answer}\n.*Latency`, 's'));
  });
});

test('a question that fails counts as wrong, and the other answers are kept', async () => {
  const replies = {
    'a?': span('Ada', 1),
    'c?': { label: 'POSITIVE' },
    'd?': { answer: 'Ada', score: 1 },
  };
  const { url } = await answering((question) => replies[question]);
  const run = await squad(url, fileOf(['a', 'b', 'c', 'd'].map((id) => entry(id))));
  expect([run.code, run.read('predictions')]).toEqual([1, { a: 'Ada' }]);
  expect(run.report()).toMatchObject({
    scores: { exact: 25, f1: 25, total: 4 },
    unanswered: ['b', 'c', 'd'],
    errors: [
      { kind: 'bad reply', count: 2 },
      { kind: 'HTTP 503', count: 1 },
    ],
  });
  expect(run.stderr).toContain('3 of 4 questions have no prediction');
});

test("a server that is down gives no score, and leaves an earlier run's files", async () => {
  const { url, close } = await answering(() => undefined);
  close();
  const run = await squad(url, SQUAD_2, ['--json'], { 'out/predictions.json': 'earlier' });
  expect([run.code, run.report().scores, run.textOf('predictions')]).toEqual([1, null, 'earlier']);
  expect(run.stderr).toContain('nothing listens');
});

test("an earlier run's null_odds.json is kept, with a warning", async () => {
  const { url } = await answering(() => span('Ada', 1));
  const run = await squad(url, fileOf([entry('a')]), [], { 'out/null_odds.json': 'earlier' });
  expect([run.code, run.textOf('null_odds')]).toEqual([0, 'earlier']);
  expect(run.stderr).toContain('null_odds.json is from an earlier run');
});

test('a file without answers gets predictions, and no score', async () => {
  const { url } = await answering(() => span('Ada', 1));
  const run = await squad(url, `\ufeff${fileOf([{ id: '__proto__', question: 'Who?' }])}`);
  expect([run.code, run.report().scores]).toEqual([0, null]);
  expect(run.textOf('predictions')).toContain('"__proto__": "Ada"');
  expect(run.stderr).toContain('gives no answers for 1 of its 1 questions');
});

test.each([
  ['{"data": [', {}, /Cannot read dev.json as JSON/],
  ['[]', {}, /the top level must be an object/],
  ['{"data": [{"question": "Who?"}]}', {}, /data\[0].paragraphs must be a list, and is missing/],
  [fileOf([]), {}, /it has no questions/],
  [fileOf([entry('a', 1902)]), {}, /qas\[0].answers\[0].text must be text, and is 1902/],
  [fileOf([entry('1'), entry(1)]), {}, /qas\[0] and .*qas\[1] have the same id, "1"/],
  [fileOf([entry('a')]), { out: 'a file' }, /Cannot write to out/],
  [fileOf([entry('a')]), { 'out/predictions.json/x': '' }, /Cannot write to out/],
])('bad input %# is named before anything is sent', async (file, files, message) => {
  const { url, seen } = await answering(() => span('Ada', 1));
  expect(await squad(url, file, [], files)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
  expect(seen).toEqual([]);
});

test.each([
  '--predict-file dev.json',
  '--question Who?',
  '--predict-file dev.json --output-dir out --question Who? --context Ada',
])('%s is wrong usage', async (flags) => {
  const { url } = await answering(() => span('Ada', 1));
  expect((await cli(['squad', url, ...flags.split(' ')])).code).toBe(2);
});

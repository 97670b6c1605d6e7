// The expected scores are scikit-learn's and XGBoost's own.

import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { json, rest, serve } from '../support/worker.js';

const { pipeline, xgboost } = readFixture('tables/answers.json');
const csvOf = (name) => readFileSync(fixture(`tables/${name}/rows.csv`), 'utf8');
const start = (name, handler = undefined) =>
  serve(
    modelDir({
      from: `../tables/${name}`,
      handler: 'base_handler',
      config: handler && { handler },
    }),
  );
const close = (scores) => withNumbersWithin(1e-5, scores);

async function scoresFrom(worker, body, headers = {}) {
  const { message, responses } = await worker.predict(rest(body, headers));
  if (responses[0]?.status !== 200) return message;
  const { probabilities, output_probability: maps } = json(responses[0]);
  return probabilities ?? maps.map(Object.values);
}

describe('a scikit-learn pipeline', () => {
  const [{ records, scores }, csv] = [pipeline, csvOf('pipeline')];
  const names = Object.keys(records[0]);
  let worker;
  beforeAll(async () => (worker = await start('pipeline')));

  test('takes records in any order of their keys, with others beside them', async () => {
    const shuffled = records.map((record, id) => ({
      id,
      ...Object.fromEntries(Object.entries(record).reverse()),
    }));
    expect(await scoresFrom(worker, shuffled)).toEqual(close(scores));
  });

  test('takes one record, and a list for each column', async () => {
    const columns = Object.fromEntries(
      names.map((name) => [name, records.map((record) => record[name])]),
    );
    expect(await scoresFrom(worker, records[1])).toEqual(close([scores[1]]));
    expect(await scoresFrom(worker, columns)).toEqual(close(scores));
  });

  const parted = (mark) => csv.replace(/,(?! )/g, mark);
  test.each(
    Object.entries({
      'as pandas writes it': csv,
      "with pandas' index": csv.replace(/^(?=.)/gm, '7,').slice(1),
      'with a byte-order mark and CRLF': Buffer.from(`\ufeff${csv.replaceAll('\n', '\r\n')}`),
      'in UTF-16, with tabs': Buffer.from(`\ufeff${parted('\t')}`, 'utf16le'),
      'with semicolons and decimal commas': parted(';').replace(/(\d)\.(\d)/g, '$1,$2'),
      "with Excel's first line": `sep=|\n${parted('|')}`,
      'with spaces after the commas': parted(', '),
      'with blank lines, and no last line break': `\n${csv.replace('\n', '\n  \n\n').trimEnd()}`,
      'with words for what is missing': csv.replace(',,', ',NA,').replace(',,', ',NaN,'),
    }),
  )('takes CSV %s', async (_, body) => {
    expect(await scoresFrom(worker, body)).toEqual(close(scores));
  });

  const HEADER = 'age,height (m),city\n';
  test.each([
    [[{ age: 5, city: 'b' }], 'no column "height__m_"; it has "age", "city"'],
    [[records[0], { age: 5, city: 'b' }], 'in row 2, "height (m)": it is absent'],
    [[{ ...records[0], age: 5.5 }], 'in row 1, "age": 5.5 is not a valid int64'],
    [`${HEADER},1.5,b`, 'in row 1, "age": null is not a valid int64'],
    [`${HEADER}5,tall,b`, '"tall" is not a number'],
    [`${HEADER}5,1,5,b`, 'row 1 of the CSV has 4 cells, and its header has 3'],
    [`${HEADER}5,"1,5",b`, '"1,5" is not a number'],
    [`${HEADER}5,1.5, b`, '" b" has spaces around it'],
    [`${HEADER}5,1.5,"b`, 'the CSV cannot be read'],
    ['age;height (m);city\n1.000;1,5;b', 'may mark thousands'],
    ['age;height (m);city\n1.000;2;b', 'may mark thousands'],
    [`${HEADER}5,1.5,NA`, 'NA may be a text or a missing value'],
    [`${HEADER}5,1.5,"b" `, 'has spaces around it'],
    ['age,age,height (m),city\n1,2,3,b', 'several columns "age"'],
    [Buffer.from(`${HEADER}5,1.5,São`, 'latin1'), 'not UTF-8'],
  ])('%# refuses what it cannot be sure of', async (body, message) => {
    expect(await scoresFrom(worker, body)).toContain(message);
  });

  test('a doubtful text is taken as it is written once it is in quotes', async () => {
    const cities = ['NA', ' b'];
    const rows = cities.map((city) => ({ age: 5, 'height (m)': 1.5, city }));
    const body = HEADER + cities.map((city) => `5,1.5,"${city}"`).join('\n');
    expect(await scoresFrom(worker, body)).toEqual(await scoresFrom(worker, rows));
  });

  test('a header alone has no rows', async () => {
    expect(await scoresFrom(worker, HEADER, { 'Content-Type': 'text/csv' })).toContain('no rows');
  });
});

describe('XGBoost, whose graph takes one matrix', () => {
  const [{ records, scores }, csv] = [xgboost, csvOf('xgboost')];

  test('takes one flat row, with null for a missing value', async () => {
    const [worker, row] = [await start('xgboost'), Object.values(records[1])];
    expect(row).toContain(null);
    for (const body of [row, { input: row }, [row]])
      expect(await scoresFrom(worker, body)).toEqual(close([scores[1]]));
  });

  test('takes named columns in any order, once its config lists them', async () => {
    const worker = await start('xgboost', { columns: Object.keys(records[0]) });
    const reversed = csv.replace(/^.+$/gm, (line) => line.split(',').reverse().join());
    const withInput = csv.replace(/^(?=.)/gm, '7,').replace('7', 'input');
    for (const body of [records, csv, reversed, withInput])
      expect(await scoresFrom(worker, body)).toEqual(close(scores));
  });

  test('without that, it takes only numbered columns', async () => {
    const worker = await start('xgboost');
    expect(await scoresFrom(worker, csv.replace(/.*/, 'f0,f1,f2'))).toEqual(close(scores));
    expect(await scoresFrom(worker, csv)).toContain('as "columns" under "handler:"');
    expect(await scoresFrom(worker, csv.replace(/.*\n/, ''))).toContain('must be a header');
  });

  test('a list of the wrong length is named as the fault', async () => {
    const worker = await start('xgboost', { columns: ['age'] });
    expect(await scoresFrom(worker, csv)).toContain('handler.columns');
  });
});

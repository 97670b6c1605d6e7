import { readFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { loadLabels } from '../../src/public/onnx.js';
import { loadModel } from '../../src/tools/testing/load-model.js';
import { cli } from '../support/command.js';
import { fixture, folderWith, modelDir, readFixture } from '../support/files.js';

const { classes, pipelines } = readFixture('expected.json');
const PHOTO = readFileSync(fixture('images/wide.jpg'));
const labelFile = (labels) => ({ 'index_to_name.json': JSON.stringify(labels) });
const numbered = (names, from = 0) =>
  Object.fromEntries([...names].map((name, index) => [index + from, name]));
const imageClassifier = (labels) =>
  modelDir({ from: 'classifier', handler: 'image_classifier', files: labelFile(labels) });
const answerOf = async (dir, body) => (await (await loadModel(dir)).predict(body)).json();

const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
const warnings = () => warn.mock.calls.join('\n');
afterEach(() => void warn.mockClear());

test("of two classes with one name, an image's answer keeps the higher score, in its place", async () => {
  // Python ranks the classes 4, 1, 6, 3, 0.
  const python = (index) => expect.closeTo(classes['wide.jpg'][index], 2);
  const answer = await answerOf(imageClassifier(numbered('abcdxfx')), PHOTO);
  expect(Object.entries(answer)).toEqual([
    ['x', python(4)],
    ['b', python(1)],
    ['d', python(3)],
    ['a', python(0)],
  ]);
});

test.each([
  [['same', 'same', 'other'], {}, 'I-PER'],
  [['other', 'same', 'same'], {}, 'O'],
  [['other', 'same', 'same'], { top_k: 3 }, 'O'],
])("and so does a text's, with the labels %j and %j", async (names, parameters, other) => {
  const [[inputs, , scores]] = pipelines['text-classification'];
  const python = (name) => expect.closeTo(scores.find(({ label }) => label === name).score, 5);
  const files = {
    ...labelFile(numbered(names)),
    'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') },
  };
  const dir = modelDir({ from: 'text-classification', handler: 'text_classifier', files });
  expect(await answerOf(dir, { inputs, parameters })).toEqual({
    same: python('B-PER'),
    other: python(other),
  });
});

/** The names of classes 0 to 2, for a model whose scores have these dimensions. */
function namesFor(files, dims) {
  const labelOf = loadLabels(folderWith(files), dims && { name: 'y', type: 'float32', dims });
  return [0, 1, 2].map(labelOf).join('');
}

test.each([
  [numbered('abc')],
  [{ 0: ['n1', 'a'], 1: ['n2', 'b'], 2: ['c'] }],
  [{ object_type_names: [...'abc'] }],
  [{ c: 2, a: 0, b: 1 }],
  [{ c: '2', a: '0', b: '1' }],
  [{ '00': 'a', ' 1': 'b', '2.0': 'c' }],
])('%j is read without a word', (labels) => {
  for (const dims of [['n', 3], ['n', 3, 1, 1], ['n', 'tokens', 3], ['n', 'classes'], []])
    expect(namesFor(labelFile(labels), dims)).toBe('abc');
  expect(warnings()).toBe('');
});

test.each([
  [numbered('abc', 1), 3, 'abc', /from 1.*"1" is taken for class 0/],
  [{ a: 1, b: 2, c: 3 }, 3, 'abc', /from 1/],
  [numbered('abc', 1), 'classes', '0ab', /answered by number: 0\./],
  [numbered('ab', 1), 3, '0ab', /2 label.* 3 class.*answered by number: 0\./],
  [numbered('ab'), 3, 'ab2', /2 label.* 3 class.*answered by number: 2\./],
  [numbered('abcd'), 3, 'abc', /4 label.* 3 class.*never used: 3\./],
  [{ 0: 'a', 2: 'b', 3: 'c' }, 3, 'a1b', /answered by number: 1; .*never used: 3\./],
  [{ labels: [...'abc'] }, 3, '012', /not class numbers.*"labels"/],
  [{ ...numbered('abc'), '01': 'x' }, 3, 'abc', /repeat a class number.*"01"/],
  [{}, 3, '012', /0 label/],
])('%j, for %s classes, gives %s and a warning', (labels, count, names, warning) => {
  expect(namesFor(labelFile(labels), ['n', count])).toBe(names);
  expect(warnings()).toMatch(warning);
});

test("config.json's labels are held to the same, and a model without any is no fault", () => {
  expect(namesFor({ 'config.json': '{}' }, ['n', 3])).toBe('012');
  expect(warnings()).toBe('');
  const config = JSON.stringify({ id2label: numbered('abc', 1) });
  expect(namesFor({ 'config.json': config }, ['n', 3])).toBe('abc');
  expect(warnings()).toMatch(/id2label of config.json numbers its 3 labels from 1/);
});

test("a detector's labels may start at 1, and one that is missing is reported once it is needed", () => {
  const labelOf = loadLabels(folderWith(labelFile({ 1: 'a', 3: 'b' })));
  expect([labelOf(1), labelOf(3), warnings()]).toEqual(['a', 'b', '']);
  expect([labelOf(2), labelOf(2)]).toEqual(['2', '2']);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('none for class 2')]]);
});

test.each([
  [{ 7: 0, 9: 1 }, /label of "7"/],
  [{ a: 0, b: 0 }, /gives the class 0 to both "a" and "b"/],
])('%j cannot be read', (labels, message) => {
  expect(() => namesFor(labelFile(labels), ['n', 2])).toThrow(message);
});

test('a KServe v2 classification reads the labels in the same way', async () => {
  const files = labelFile(numbered(['cat', 'dog'], 1));
  const answer = await answerOf(modelDir({ from: 'affine', handler: 'base_handler', files }), {
    inputs: [{ name: 'x', datatype: 'FP32', shape: [1, 2], data: [1, 1] }],
    outputs: [{ name: 'y', parameters: { classification: 2 } }],
  });
  expect(answer).toMatchObject({ outputs: [{ data: ['6.000000:1:dog', '4.000000:0:cat'] }] });
});

test('check shows the warning, and the model is served with its labels moved', async () => {
  const dir = imageClassifier(numbered('abcdefg', 1));
  expect(Object.keys(await answerOf(dir, PHOTO))).toEqual([...'ebgda']);
  const { code, stderr } = await cli(['check', dir]);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/numbers its 7 labels from 1/)]);
});

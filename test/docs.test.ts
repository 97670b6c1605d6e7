import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { notes } from './support/audio.js';
import { hasCurl, outputOf, startDev } from './support/command.js';
import { fixture, folderWith, modelDir, readFixture, ROOT } from './support/files.js';
import { withNumbersWithin } from './support/numbers.js';
import { ADDRESS } from './support/readme.js';
import { rest, serve } from './support/worker.js';

const pages = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const matchesIn = (pattern) =>
  pages.flatMap((page) =>
    [...readFileSync(join(ROOT, page), 'utf8').matchAll(pattern)].map(([, text]) => [page, text]),
  );

test.each(matchesIn(/```ts\n(\/\/ handler\.ts\n.*?)```/gs))(
  'a handler in %s answers as it says',
  async (_, source) => {
    const dir = modelDir({ from: 'affine', files: { 'handler.ts': source } });
    symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
    const [, request, response] = /^\/\/ (.*) gives (.*)$/m.exec(source);
    const frames = await (await serve(dir)).frames(rest(JSON.parse(request)));
    expect(frames.map(({ responses }) => responses[0].body).join('')).toBe(response);
  },
);

const documented = readFixture('documented.json');
const tokenizer = { 'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') } };
const t5As = (handler) => {
  const { model } = readFixture('released/export-1/t5/MAR-INF/MANIFEST.json');
  const manifest = JSON.stringify({ runtime: 'python', model: { ...model, handler } });
  const copy = fixture('released/export-1/t5');
  return folderWith({ '.': { copy }, 'MAR-INF/MANIFEST.json': manifest });
};
/** The labels of the small models, where a page has those of a real one. */
const LABELS = /^(O|[BI]-PER|\d|ant|bee|cat|dog)$/;

/**
 * Each built-in's model. Pictures are decoded and scaled by other libraries than Python's, hence
 * their `tolerance`. `sketched` picks what the page's prose shows, where that is not the whole answer.
 */
const BUILT_INS = {
  base_handler: { model: { from: 'affine' } },
  feature_extraction: { model: { from: 'encoder' } },
  fill_mask: { model: { from: 'fill-mask', files: tokenizer } },
  image_classifier: { model: { from: 'classifier' }, tolerance: 0.005 },
  image_feature_extraction: { dir: fixture('released/image-embedding-1/dino'), tolerance: 1e-4 },
  image_segmenter: {
    model: { from: 'segmenter' },
    tolerance: 1e-4,
    sketched: (rows) => rows[0][0],
  },
  object_detector: { model: { from: 'faster-rcnn' }, tolerance: 0.005 },
  question_answering: { model: { from: 'question-answering', files: tokenizer } },
  speech_recognition: { dir: fixture('released/speech-1/whisper') },
  summarization: { dir: t5As('summarization') },
  text2text_generation: { dir: fixture('released/export-1/t5') },
  text_classifier: { model: { from: 'text-classification', files: tokenizer } },
  // A seed's draws are not PyTorch's, so only greedy text can be compared.
  text_generation: {
    model: { from: 'llama', config: { handler: { do_sample: false } } },
    sketched: (text) => [{ generated_text: text }],
  },
  token_classification: { model: { from: 'token-classification', files: tokenizer } },
  translation: { dir: t5As('translation') },
  zero_shot_classification: { model: { from: 'text-classification', files: tokenizer } },
};

/**
 * The curl line under a built-in's heading, and the answer that is shown beneath it: a `json` block,
 * or else a sketch such as `[{"score", "token"}]` in the next paragraph.
 */
function exampleOf(handler) {
  const sections = matchesIn(new RegExp(`^#+ \`?${handler}\`?\\n(.*?)(?=^##|(?!.))`, 'gms'));
  const examples = sections.flatMap(([, section]) => [
    ...section.matchAll(/^(curl .*?)(?<!\\)$.*?^```\n\n?(.*)/gms),
  ]);
  expect(examples, `curl lines under a heading "${handler}"`).toHaveLength(1);
  const [[, line, beneath]] = examples;
  const block = /^```json\n(.*?)```/ms.exec(beneath.split('```sh')[0])?.[1];
  const sketch = /`([[{][^`]*)`/.exec(beneath.split('\n\n')[0])?.[1];
  return { line, block, sketch };
}

/** Keys and nesting. A list has each shape that its items have, once. */
function shapeOf(value, isLabel) {
  const distinct = (shapes) => [...new Set(shapes)].sort().join(', ');
  if (Array.isArray(value)) {
    const items = value.filter((item) => item !== '...');
    return `[${distinct(items.map((item) => shapeOf(item, isLabel)))}]`;
  }
  if (typeof value !== 'object' || value === null) return '_';
  const entries = Object.entries(value).filter(([key]) => key !== '...');
  return `{${distinct(entries.map(([key, item]) => `${isLabel(key) ? '<label>' : key}: ${shapeOf(item, isLabel)}`))}}`;
}

function expectSameShape(shown, answer) {
  const isLabel = (key) => LABELS.test(key);
  const isUnknown = (key) => !JSON.stringify(answer).includes(`"${key}":`);
  const expected = shapeOf(answer, isLabel);
  const hasLabels = expected.includes('<label>');
  // As YAML, JSON may leave out its values, or have words in their place.
  expect(shapeOf(load(shown), (key) => hasLabels && (isLabel(key) || isUnknown(key)))).toBe(
    expected,
  );
}

test.runIf(hasCurl).each(Object.keys(BUILT_INS))(
  "the curl line under %s gets Python's answer, in the shape that the page shows",
  async (handler) => {
    const { model, dir, tolerance = 1e-5, sketched = (whole) => whole } = BUILT_INS[handler];
    const { sent, answer } = documented[handler];
    const { line, block, sketch } = exampleOf(handler);
    expect(line).toContain(ADDRESS);
    expect(line, 'a new request needs fixtures/recipes/make_documented.py').toContain(sent);

    const { url } = await startDev([`model=${dir ?? modelDir({ handler, ...model })}`]);
    const cwd = folderWith({
      'kitten.jpg': { copy: fixture('images/wide.jpg') },
      'speech.wav': notes(1.6),
    });
    const output = await outputOf('sh', ['-c', line.replace(ADDRESS, url)], { cwd });
    const ours = typeof answer === 'string' ? output : JSON.parse(output);
    expect(ours).toEqual(withNumbersWithin(tolerance, answer));

    if (block) expectSameShape(block, ours);
    else if (sketch) expectSameShape(sketch, sketched(ours));
  },
);

test('every built-in with a heading has its curl line tried', () => {
  const headings = matchesIn(/^#+ `?([a-z\d]+(?:_[a-z]+)+)`?\n+```sh\ncurl /gm);
  expect(Object.keys(BUILT_INS)).toEqual(expect.arrayContaining(headings.map(([, name]) => name)));
});

test('an answer is shown beneath the curl line of each built-in', () => {
  const unshown = Object.keys(BUILT_INS).filter((handler) => {
    const { block, sketch } = exampleOf(handler);
    return !block && !sketch;
  });
  expect(unshown).toEqual([]);
});

test('every link between pages leads to a file, and to a heading in it', () => {
  const broken = matchesIn(/]\((?!https:)([^)]+)\)/g).filter(([page, link]) => {
    const [file, anchor] = link.split('#');
    const target = join(ROOT, file ? join(dirname(page), file) : page);
    const anchors = () =>
      [...readFileSync(target, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replaceAll(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
    return !existsSync(target) || (anchor && !anchors().includes(anchor));
  });
  expect(broken).toEqual([]);
});

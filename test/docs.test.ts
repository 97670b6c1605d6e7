import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { hasCurl, outputOf, startDev } from './support/command.js';
import { fixture, folderWith, modelDir, ROOT } from './support/files.js';
import { rest, serve } from './support/worker.js';

const pages = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`),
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

const MODELS = {
  text_classifier: 'text-classification',
  fill_mask: 'fill-mask',
  token_classification: 'token-classification',
  question_answering: 'question-answering',
  feature_extraction: 'encoder',
  text_generation: 'generator',
  image_classifier: 'classifier',
  base_handler: 'affine',
};

// The other three built-ins have no small model here; test/real-models calls them the same way.
test.runIf(hasCurl).each(Object.entries(MODELS))(
  'the curl line under %s works',
  async (handler, from) => {
    const [[, line]] = matchesIn(new RegExp(`## ${handler}\\n\\n\`\`\`sh\\n([^\`]*)\\n`, 'g'));
    const files =
      from === 'generator'
        ? {}
        : { 'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') } };
    const { url } = await startDev([modelDir({ from, handler, files })]);
    const cwd = folderWith({ 'kitten.jpg': { copy: fixture('images/wide.jpg') } });
    expect(
      await outputOf('sh', ['-c', `${line.replace('http://127.0.0.1:8080', url)} --fail`], { cwd }),
    ).not.toBe('');
  },
);

test('every link between pages leads to a file, and to a heading in it', () => {
  const broken = matchesIn(/]\((?!https:)([^)]+)\)/g).filter(([page, link]) => {
    const [file, anchor] = link.split('#');
    const target = join(ROOT, file ? join(dirname(page), file) : page);
    const anchors = () =>
      [...readFileSync(target, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title.toLowerCase().replaceAll(' ', '-'),
      );
    return !existsSync(target) || (anchor && !anchors().includes(anchor));
  });
  expect(broken).toEqual([]);
});

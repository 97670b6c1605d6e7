// What the README and the guides show, held to the product. docs.test.ts tries the reference's examples.

import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TASKS } from '../handlers/catalogue.js';
import { COST_UNITS } from '../src/formats/model-dir/cost-limits.js';
import { cli, hasCurl, outputOf, startDev } from './support/command.js';
import { folderWith, ROOT } from './support/files.js';
import { ADDRESS, answerUnder, blocksOf, shellBlock } from './support/readme.js';

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const { name, exports, scripts } = JSON.parse(read('package.json'));

test.runIf(hasCurl)("what npm start serves gives the README's first answer", async () => {
  const { url } = await startDev([/ dev (\S+)$/.exec(scripts.start)[1]], { cwd: ROOT });
  const line = shellBlock('curl ').replace(ADDRESS, url);
  const output = await outputOf('sh', ['-ec', line], { cwd: ROOT });
  expect(JSON.parse(output)).toEqual(answerUnder('curl '));
});

test("the README's table has each task of the catalogue, with a link to its section", () => {
  const rows = read('README.md').matchAll(/^\| \[`(\w+)`\]\([^)]+#\1\)/gm);
  expect(Array.from(rows, ([, handler]) => handler).sort()).toEqual(
    TASKS.map(({ handler }) => handler).sort(),
  );
});

test.each(Object.values(COST_UNITS))(
  'the table of limits gives $setting and its default',
  ({ setting, usual }) => {
    const row = read('docs/reference/limits.md')
      .split('\n')
      .find((line) => line.endsWith(`| \`${setting}\` |`));
    expect(row).toContain(`| ${usual.toLocaleString('en-US')}`);
  },
);

test('the README shows the handler that init writes', async () => {
  const cwd = folderWith();
  await cli(['init', 'words'], { cwd });
  expect(blocksOf().filter(({ language }) => language === 'ts')).toEqual([
    { language: 'ts', text: readFileSync(join(cwd, 'words/handler.ts'), 'utf8') },
  ]);
});

test("the guide's test passes on the guide's handler", async () => {
  const blocks = blocksOf('docs/guides/writing-a-handler.md');
  const file = (title) => [title, blocks.find(({ text }) => text.startsWith(`// ${title}`)).text];
  const project = folderWith({
    ...Object.fromEntries(['handler.ts', 'handler.test.ts'].map(file)),
    'package.json': '{"type": "module"}',
    'node_modules/.keep': '',
  });
  symlinkSync(ROOT, join(project, 'node_modules', name));
  for (const library of ['vitest', 'zod'])
    symlinkSync(join(ROOT, 'node_modules', library), join(project, 'node_modules', library));
  const vitest = [join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run'];
  expect(await outputOf(process.execPath, vitest, { cwd: project })).toMatch(/1 passed/);
});

test.each(Object.keys(exports))('the API page has a row for each value of %s', async (subpath) => {
  const sections = read('docs/reference/api.md').split(/^## /m);
  const section = sections.find((text) => text.startsWith(`${join(name, subpath)}\n`)) ?? '';
  const firstCells = (section.match(/^\| [^|]+/gm) ?? []).join('\n');
  const values = Object.keys(await import(join(ROOT, exports[subpath].default)));
  expect(values).not.toEqual([]);
  const hasRow = (value) => new RegExp(`\`(new )?${value}[\`(.]`).test(firstCells);
  expect(values.filter((value) => !hasRow(value))).toEqual([]);
});

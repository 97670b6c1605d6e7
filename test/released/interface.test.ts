import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { postJson, startDev } from '../support/command.js';
import { fixture, folderWith, modelDir, ROOT } from '../support/files.js';
import { interfaceOf } from './interface.js';
import { typeFacts } from './type-facts.js';

test('every name, type, command and flag of every release is still offered', () => {
  const offered = new Set(interfaceOf(ROOT));
  const promised = readdirSync(fixture('released'))
    .filter((name) => name.startsWith('interface-'))
    .flatMap((name) =>
      readFileSync(fixture(`released/${name}`), 'utf8')
        .trim()
        .split('\n'),
    );
  expect(promised).toContain('type Context.getRequestId() takes 0 argument(s)');
  expect(promised.filter((fact) => !offered.has(fact))).toEqual([]);
});

const BOX = `class Box { size = 1; open(mode: 'a' | 'b', options?: { deep: boolean }): string { return mode } }`;
const factsOf = (source) =>
  typeFacts(
    folderWith({
      'tsconfig.json': JSON.stringify({
        compilerOptions: { strict: true, lib: ['ES5'], types: [], paths: { box: ['./index.ts'] } },
      }),
      'index.ts': `${source}\nexport { Box };`,
    }),
  );

test.each([
  ['a new member', 'size = 1;', 'size = 1; colour = "red";', false],
  ['a new optional parameter', 'boolean }', 'boolean }, more?: number', false],
  ['a new choice', `'b'`, `'b' | 'c'`, false],
  ['a member that is removed', 'size = 1;', '', true],
  ['a member that becomes read-only', 'size', 'readonly size', true],
  ['a member that becomes internal', 'size', '\n/** @internal */\nsize', true],
  ['a parameter that becomes required', 'options?', 'options', true],
  ['a choice that is removed', ` | 'b'`, '', true],
  ['another type deep in a parameter', 'deep: boolean', 'deep: number', true],
  ['another return type', 'string', 'unknown', true],
])('%s is told from a break', (_, from, to, breaks) => {
  const after = factsOf(BOX.replace(from, to));
  expect(factsOf(BOX).some((fact) => !after.includes(fact))).toBe(breaks);
});

let url;
beforeAll(async () => {
  const handler = `import { defineHandler } from 'torchserve-node';
    export const handle = defineHandler({
      inference: (batch) => batch.map(() => ['predicted']),
      explainHandle: () => ['explained'],
      describeHandle: () => ({ described: true }),
    });`;
  ({ url } = await startDev([modelDir({ files: { 'handler.ts': handler } })]));
});

test.each([
  ['/predictions/model', 'predicted'],
  ['/predictions/model/1.0', 'predicted'],
  ['/predictions/model/1.0/any/path', 'predicted'],
  ['/explanations/model', 'explained'],
  ['/explanations/model/1.0', 'explained'],
  ['/v1/models/model:predict', 'predicted'],
  ['/v1/models/model:explain', 'explained'],
  ['/v2/models/model/infer', 'predicted'],
  ['/v2/models/model/explain', 'explained'],
  ['/models/model/invoke', 'predicted'],
])('dev still answers POST %s', async (path, answer) => {
  expect(await (await postJson(url + path, [1])).json()).toEqual([answer]);
});

test.each([
  ['/ping', '"status": "Healthy"'],
  ['/models', '"modelName": "model"'],
  ['/models/model', '"status": "READY"'],
  ['/models/model/1.0', '"modelVersion": "1.0"'],
  ['/models/model/all', '"modelVersion": "1.0"'],
  ['/models/model?customized=true', '"described": true'],
  ['/metrics', '# TYPE ts_inference_requests_total counter'],
])('dev still answers GET %s', async (path, part) => {
  expect(await (await fetch(url + path)).text()).toContain(part);
});

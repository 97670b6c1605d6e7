// A project's vitest file, which holds each stage to what Python did.

import type { Design } from '../design.js';
import { literalOf } from '../forms/code.js';
import { stepOf } from './handler-text.js';

export const recordingOf = (name: string): string => `__tests__/${name}.json`;

const HEADING = '// Each case is a request, and what the Python handler did with it.';
const READ = (name: string): string =>
  `readRecording(\`\${import.meta.dirname}/${recordingOf(name)}\`)`;

const testOf = (
  cases: string,
  title: string,
  fields: string,
  lines: string[],
  recorded: string,
): string =>
  `test.each(${cases})('${title}: $name', async ({ ${fields} }) => {
${lines.map((line) => `  ${line}\n`).join('')}  expect(differenceFrom(${recorded}, given)).toBeUndefined();
});`;

const SHORTCUT = testOf(
  'all.filter(({ isStaged }) => !isStaged)',
  'shortcut',
  'body, answer, isShortcut',
  ['const given = await shortcut(body, state);'],
  'isShortcut ? answer : null',
);

/** For handlers that are each one function of the request. */
export function functionTests(names: readonly string[], module: string): string {
  const tests = names.map((name) =>
    testOf(
      READ(name),
      name,
      'body, answer',
      [`const given = await ${stepOf(name)}(body);`],
      'answer',
    ),
  );
  return `${HEADING}

import { differenceFrom, readRecording } from 'torchserve-node/testing';
import { expect, test } from 'vitest';
import { ${names.map(stepOf).join(', ')} } from './${module}.js';

${tests.join('\n\n')}
`;
}

export function stageTests({ shape, stages, settings }: Design): string {
  const isGenerator = shape.kind === 'generator';
  const context = 'const context = contextOf();';
  const tests = isGenerator
    ? [
        testOf(
          'cases',
          'preprocess',
          'body, generation',
          ['const given = await preprocess(body);'],
          'generation',
        ),
        testOf(
          'cases',
          'postprocess',
          'body, generation, sequences, answer',
          [
            'const request = { body, prompt: generation.inputs, context: contextOf(), idx: 0 };',
            'const given = await postprocess(sequences, request, state);',
          ],
          'answer',
        ),
      ]
    : [
        testOf(
          'real',
          'preprocess',
          'body, feeds',
          ['const given = await preprocess(body, state, contextOf().costOf(0));'],
          'feeds',
        ),
        ...(stages.inference
          ? [
              testOf(
                'real',
                'inference',
                'feeds, outputs',
                ['const given = await inference(feeds, state);'],
                'outputs',
              ),
            ]
          : []),
        testOf(
          'cases',
          'postprocess',
          'body, feeds, outputs, answer',
          [
            context,
            'const given = await postprocess(outputs, { body, feeds, context, idx: 0 }, state);',
          ],
          'answer',
        ),
      ];
  // What is drawn by chance cannot be held to a recording.
  const isWhole = !isGenerator || !shape.samples;
  const whole = testOf(
    'samples',
    'the whole model',
    'bytes, contentType, answer',
    ['const { body: given } = await model.predict(bytes, { contentType });'],
    'answer',
  );
  const config =
    Object.keys(settings).length > 0 ? `, config: { handler: ${literalOf(settings)} }` : '';
  return `${HEADING}
// In a staged one, made-up outputs took the place of the model's.

import { differenceFrom, ${isWhole ? 'loadModel, ' : ''}mockContext, readRecording } from 'torchserve-node/testing';
import { expect, test } from 'vitest';
import { initialize, ${Object.keys(stages).join(', ')} } from './handler.js';

${stages.shortcut ? `const all = ${READ('handle')};\nconst cases = all.filter(({ isShortcut }) => !isShortcut);` : `const cases = ${READ('handle')};`}
${isGenerator ? '' : 'const real = cases.filter(({ isStaged }) => !isStaged);\n'}${isWhole ? 'const samples = cases.filter(({ isSample }) => isSample);\nconst model = await loadModel(import.meta.dirname);\n' : ''}const contextOf = () => mockContext({ modelDir: import.meta.dirname${config} });
const state = await initialize(contextOf());

${[...(stages.shortcut ? [SHORTCUT] : []), ...tests, ...(isWhole ? [whole] : [])].join('\n\n')}
`;
}

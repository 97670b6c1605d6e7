// A design as handler.ts.

import * as handlers from '../../../../handlers/classes/index.js';
import { unmatchedOf, type Design, type StageName } from '../design.js';
import type { Match } from '../forms/best-fit.js';
import { LIBRARY, literalOf, mentions } from '../forms/code.js';

const TYPES: Record<string, string[]> = {
  'torchserve-node': ['Context', 'Cost'],
  'torchserve-node/onnx': ['Tensors'],
  'torchserve-node/handlers': ['StageRequest'],
};
const WIDTH = 100;
/** A longer table has a file of its own. */
const MOST_INLINE_LABELS = 24;
const GREEDY =
  'do_sample: false, num_return_sequences: Math.min(Number(parameters.num_beams), Number(Reflect.get(parameters, "num_return_sequences") ?? 1))';

export const tableFileOf = (name: string): string => `${name.toLowerCase()}.json`;
export const isInline = (table: readonly unknown[]): boolean => table.length <= MOST_INLINE_LABELS;

const indented = (code: string): string => code.replace(/^(?=.)/gm, '  ');

function commented(text: string, indent = ''): string {
  const lines =
    text
      .replace(/\s+/g, ' ')
      .match(new RegExp(`\\S.{0,${WIDTH - indent.length - 4}}(?= |$)|\\S+`, 'g')) ?? [];
  return lines.map((line) => `${indent}// ${line}`).join('\n');
}

/** Puts the imports that the code needs above it. */
export function withImports(heading: string, code: string, more: string[] = []): string {
  const modules = { ...LIBRARY, 'torchserve-node/handlers': handlers };
  const imports = Object.entries(modules).flatMap(([module, exports]) => {
    const own = Object.keys(exports).filter(
      (name) => mentions(code, name) && (name !== 'BaseHandler' || module === 'torchserve-node'),
    );
    const types = (TYPES[module] ?? []).filter((name) => mentions(code, name));
    const names = [
      ...own.filter((name) => !types.includes(name)).sort((a, b) => a.localeCompare(b, 'en')),
      ...types.map((name) => `type ${name}`),
    ];
    const line = `import { ${names.join(', ')} } from '${module}';`;
    if (names.length === 0) return [];
    return line.length <= WIDTH
      ? line
      : `import {\n${names.map((name) => `  ${name},\n`).join('')}} from '${module}';`;
  });
  return `${[commented(heading), [...imports, ...more].join('\n'), code].join('\n\n')}\n`;
}

export function unportedBody(name: string, reason: string, hints: readonly string[] = []): string {
  return [
    commented(
      `TODO: port this from the Python in ./python, until "npm test" passes. It was not matched: ${reason}.`,
    ),
    ...hints.map((hint) => commented(hint)),
    `throw new Error(${literalOf(`${name} is not ported yet`)});`,
  ].join('\n');
}

/** A parameter, or the members of one, of which a finished stage takes those that it uses. */
type Parameter = [name: string | string[], type: string];

function stageText(
  name: StageName,
  match: Match,
  parameters: Parameter[],
  result: string,
  hints: string[],
): string {
  const isUsed = (own: string): boolean => match.code === undefined || mentions(match.code, own);
  const listed = parameters.map(([own, type], at) => {
    const members = typeof own === 'string' ? [] : own.filter(isUsed);
    const shown =
      typeof own === 'string'
        ? own
        : members.length > 0
          ? `{ ${members.join(', ')} }`
          : `_${at === 1 && name === 'postprocess' ? 'request' : 'state'}`;
    return `${shown}: ${type}`;
  });
  const head = (list: string): string =>
    `export async function ${name}(${list})${result ? `: Promise<${result}>` : ''} {`;
  const line = head(listed.join(', '));
  const signature =
    line.length <= WIDTH ? line : head(`\n${listed.map((one) => `  ${one},\n`).join('')}`);
  return `${signature}\n${indented(match.code ?? unportedBody(name, match.reason, hints))}\n}`;
}

/** @param isGreedy For the proof of a generator that samples. */
export function handlerText(design: Design, origin: string, isGreedy = false): string {
  const { shape, stages, hints, tables } = design;
  const heading = `Written by "torchserve-node migrate" from ${origin}.`;
  if (shape.kind === 'twin') {
    const fields = shape.fields.map(([name, code]) => indented(`override ${name} = ${code};`));
    return withImports(
      heading,
      `export class Handler extends ${shape.base} {\n${fields.join('\n')}\n}`,
    );
  }
  if (shape.kind === 'bare')
    return withImports(
      heading,
      functionText('handle', unmatchedOf(design)[0]?.reason ?? '', hints),
    );

  const codes = Object.values(stages).map(({ code }) => code);
  const state = design.state.filter(
    ([name]) =>
      name === 'model' || codes.some((code) => code === undefined || mentions(code, name)),
  );
  const names = state.map(([name]) => name);
  const own: Parameter = [names, 'State'];
  const stage = (name: StageName, parameters: Parameter[], result: string): string[] =>
    stages[name]
      ? [
          stageText(
            name,
            stages[name],
            parameters,
            stages[name].code === undefined ? result || 'unknown' : result,
            hints,
          ),
        ]
      : [];
  const parts = [
    ...[...tables].flatMap(([name, table]) =>
      isInline(table) ? `const ${name} = ${literalOf(table)};` : [],
    ),
    `export async function initialize(context: Context) {\n${indented([...state.map(([name, code]) => `const ${name} = ${code};`), `return { ${names.join(', ')} };`].join('\n'))}\n}`,
    'type State = Awaited<ReturnType<typeof initialize>>;',
  ];
  const shortcut = stage('shortcut', [['body', 'unknown'], own], '');
  parts.push(
    ...shortcut.map(
      (text) =>
        `/** The answer to a request that needs no model, and otherwise undefined. */\n${text}`,
    ),
  );
  if (shape.kind === 'generator') {
    const request = '{ body: unknown; prompt: string; context: Context; idx: number }';
    parts.push(
      ...stage('preprocess', [['body', 'unknown']], '{ inputs: string; parameters: object }'),
      ...stage(
        'postprocess',
        [['sequences', 'number[][]'], [['body', 'prompt', 'context', 'idx'], 'Request'], own],
        '',
      ),
      `export const handle = wrapBuiltIn(${literalOf(shape.builtIn)}, {
  initialize,${stages.shortcut ? '\n  shortcut,' : ''}
  request: ${isGreedy ? `(body) => preprocess(body).then(({ inputs, parameters }) => ({ inputs, parameters: { ...parameters, ${GREEDY} } }))` : 'preprocess'},
  async answer(results: { generated_token_ids: Int32Array }[], body, state, context, idx) {
    const sequences = results.map((result) => Array.from(result.generated_token_ids));
    const { inputs: prompt } = await preprocess(body);
    return postprocess(sequences, { body, prompt, context, idx }, state);
  },
});`,
    );
    parts.splice(-3, 0, `type Request = ${request};`);
  } else {
    const hooks = [...Object.keys(stages), ...(shape.explains ? ['explain: explainPicture'] : [])];
    parts.push(
      ...stage('preprocess', [['body', 'unknown'], own, ['cost', 'Cost']], 'Tensors'),
      ...stage('inference', [['feeds', 'Tensors'], own], 'Tensors'),
      ...stage(
        'postprocess',
        [['outputs', 'Tensors'], [['body', 'feeds', 'context', 'idx'], 'StageRequest'], own],
        '',
      ),
      `export const handle = defineStages({ initialize, ${hooks.join(', ')} });`,
    );
  }
  const files = [...tables].flatMap(([name, table]) =>
    isInline(table) ? [] : `import ${name} from './${tableFileOf(name)}' with { type: 'json' };`,
  );
  return withImports(heading, parts.join('\n\n'), files);
}

/** The name of the function that holds the work of a handler or a node of this name. */
export const stepOf = (name: string): string => `${name.replace(/\W/g, '_')}Step`;

/** A handler that is one function of the request. */
export function functionText(name: string, reason: string, hints: readonly string[] = []): string {
  return `export async function ${stepOf(name)}(body: unknown): Promise<unknown> {
${indented(unportedBody(name, reason, hints))}
}

export const ${name} = defineHandler({ prepare: ${stepOf(name)}, inference: (answers) => answers });`;
}

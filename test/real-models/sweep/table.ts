// The sweep's list, its recorded results, and the table in the docs that is made of the two.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load, YAML11_SCHEMA } from 'js-yaml';
import { ROOT } from '../../support/files.js';

const HERE = join(ROOT, 'test/real-models/sweep');
const RESULTS = join(HERE, 'results.json');
export const PAGE = join(ROOT, 'docs/reference/models.md');
const GENERATED = /(?<=<!-- npm run sweep writes from here -->\n).*(?=<!-- to here -->)/s;
const SETTINGS = [
  'config',
  'tokenizer',
  'generation',
  'processor',
  'pooling',
  'sentence',
  'encode',
];

export const MODELS = Object.entries(
  load(readFileSync(join(HERE, 'models.yaml'), 'utf8'), { schema: YAML11_SCHEMA }),
).flatMap(([task, types]) =>
  Object.entries<object>(types).map(([type, entry]) => ({
    ...entry,
    task,
    type,
    name: `${task}/${type}`,
  })),
);

/** By name: `agrees`, or the sentence with which `export` refused it. */
export const readResults = () => JSON.parse(readFileSync(RESULTS, 'utf8'));

export const pageTables = () => GENERATED.exec(readFileSync(PAGE, 'utf8'))?.[0];

export function record(name, outcome) {
  const known = { ...readResults(), [name]: outcome };
  const results = Object.fromEntries(MODELS.map((model) => [model.name, known[model.name]]));
  writeFileSync(RESULTS, `${JSON.stringify(results, null, 2)}\n`);
  writeFileSync(
    PAGE,
    readFileSync(PAGE, 'utf8').replace(GENERATED, () => tablesOf(results)),
  );
}

export function tablesOf(results) {
  const agreeing = MODELS.filter(({ name }) => results[name] === 'agrees');
  const refused = MODELS.filter(({ name }) => results[name] && results[name] !== 'agrees');
  const row = ({ task, type }, last) => `| \`${task}\` | \`${type}\` | ${last} |`;
  return [
    '',
    '## Models that agree with Python',
    '',
    `Of the ${MODELS.length} checkpoints, these ${agreeing.length} are exported and give Python's answers.`,
    '',
    '| Task | `model_type` | Tried with |',
    '| --- | --- | --- |',
    ...agreeing.map((model) => row(model, settingsOf(model))),
    '',
    '## Models that are refused',
    '',
    '| Task | `model_type` | What `export` says |',
    '| --- | --- | --- |',
    ...refused.map((model) => row(model, results[model.name].replaceAll('|', '\\|'))),
    '',
    '',
  ].join('\n');
}

function settingsOf(model) {
  const stated = SETTINGS.flatMap((file) => Object.entries(model[file] ?? {})).map(
    ([key, value]) =>
      key === 'class' ? value : typeof value === 'object' ? key : `${key}: ${String(value).trim()}`,
  );
  return [...stated, ...(model.dense ? ['Dense'] : [])].map((text) => `\`${text}\``).join(', ');
}

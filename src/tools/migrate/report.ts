// What became of each archive.

import { basename, dirname, join } from 'node:path';
import type { Finding, Report as Comparison } from '../compare/report.js';
import { findingsText, sideLines } from '../compare/report-text.js';
import { shellQuote } from '../models/curl-line.js';
import type { Archive } from './sources.js';

/** What `--json` prints, so fields may be added but never changed. */
export interface Result {
  name: string;
  source: string;
  kind: 'model' | 'workflow';
  /** Only `migrated` has an archive. `unchanged` needs none, and the others stay on Python. */
  status: 'migrated' | 'unfinished' | 'differs' | 'failed' | 'unchanged';
  /** Of `failed` and `unchanged`. */
  reason: string | null;
  /** Of `unfinished`: the stages, or a workflow's nodes, that throw. */
  stages: { stage: string; reason: string }[];
  modelName: string | null;
  version: string | null;
  handler: string | null;
  project: string | null;
  archive: string | null;
  comparison: Comparison | null;
  probes: { tried: number; differences: Finding[] } | null;
  lost: string[];
  notes: string[];
}

export interface Report {
  /** Whether nothing stays on Python. */
  migrated: boolean;
  models: Result[];
  /** Shell lines for the first migrated model. */
  switching: { forward: string[]; back: string[] } | null;
}

const MANAGEMENT = 'http://127.0.0.1:8081/models';
const MOST_DIFFERENCES = 3;

export function resultOf({ name, path, isWorkflow }: Archive, known: Partial<Result>): Result {
  const unknown = {
    reason: null,
    modelName: null,
    version: null,
    handler: null,
    project: null,
    archive: null,
    comparison: null,
    probes: null,
  };
  const lists = { stages: [], lost: [], notes: [] };
  return {
    name,
    source: path,
    kind: isWorkflow ? 'workflow' : 'model',
    status: 'failed',
    ...unknown,
    ...lists,
    ...known,
  };
}

export function reportOf(models: Result[]): Report {
  const first = models.find(({ archive }) => archive);
  return {
    migrated: models.every(({ status }) => status === 'migrated' || status === 'unchanged'),
    models,
    switching: first ? switchingOf(first) : null,
  };
}

/** The frontend takes a name and a version only once, and the new archive has the old one's. */
function switchingOf({ name, modelName, version, archive, source }: Result): Report['switching'] {
  const [next, file] = [`${version}-node`, `${name}-node.mar`];
  const staging = join(dirname(archive ?? ''), next);
  const put = (own: string | null): string =>
    `curl -X PUT ${shellQuote(`${MANAGEMENT}/${modelName}/${own}/set-default`)}`;
  return {
    forward: [
      `mkdir -p ${shellQuote(staging)}`,
      `torchserve-node pack ${shellQuote(archive ?? '')} --version ${shellQuote(next)} --export-path ${shellQuote(staging)}`,
      `mv ${shellQuote(join(staging, `${modelName}.mar`))} ${shellQuote(join(dirname(source), file))}`,
      `curl -X POST '${MANAGEMENT}?url=${file}&initial_workers=1&synchronous=true'`,
      put(next),
    ],
    back: [put(version)],
  };
}

export function reportText({ models, switching }: Report): string {
  const count = (...statuses: Result['status'][]): string[] =>
    models.filter(({ status }) => statuses.includes(status)).map(({ name }) => name);
  const [moved, left] = [count('migrated'), count('unfinished', 'differs', 'failed')];
  const lines = (own: string[]): string => own.map((line) => `  ${line}`).join('\n');
  const guide = switching && [
    `Each new archive has its old one's name and version, and can take its place in the model store. To switch ${moved[0]} on a running server, register it as another version, and make that the default:`,
    lines(switching.forward),
    'To switch back:',
    lines(switching.back),
  ];
  const totals = [
    `Migrated ${moved.length} of ${moved.length + left.length}.`,
    ...(left.length > 0
      ? [
          `Keep the old archive of ${left.join(', ')}: it stays on Python, and can share a server with the others.`,
        ]
      : []),
  ];
  return [...models.map(resultText), ...(guide ? [guide.join('\n')] : []), totals.join(' ')].join(
    '\n\n',
  );
}

function resultText(result: Result): string {
  const { name, status, source, reason, stages, handler, project, archive, comparison, probes } =
    result;
  const heading = {
    migrated: `MIGRATED ${name}: ${archive}`,
    unfinished: `UNFINISHED ${name}: port ${stages.map(({ stage }) => stage).join(' and ')} in ${join(project ?? '', handler ?? '')}`,
    differs: `DIFFERS ${name}: ${project} does not give the answers of ${basename(source)}, and was not packed`,
    failed: `FAILED ${name}: ${reason}`,
    unchanged: `UNCHANGED ${name}: ${reason}.`,
  }[status];
  const rows: string[][] = stages.map((own) => [own.stage, `Not matched: ${own.reason}.`]);
  if (status === 'unfinished')
    rows.push(['Next', `cd ${shellQuote(project ?? '')} && npm install && npm test`]);
  if (comparison && probes) {
    const { agreed, requests, batched, worst } = comparison;
    const gap = worst.number
      ? `; the largest difference is ${worst.number.size.toPrecision(2)}`
      : '';
    rows.push(
      [
        'Handler',
        handler?.endsWith('.ts') ? join(project ?? '', handler) : `the built-in ${handler}`,
      ],
      [
        'Agreement',
        `${agreed} of ${requests} samples${batched > 0 ? ', alone and in batches' : ''}${gap}`,
      ],
      [
        '',
        `${probes.differences.length} wrong answers to the ${probes.tried} requests that were watched`,
      ],
      ...sideLines('Old', comparison.old),
      ...sideLines('New', comparison.new),
    );
  }
  rows.push(
    ...result.lost.map((text) => ['Changes', text]),
    ...[...(comparison?.notes ?? []), ...result.notes]
      .filter((text) => !text.startsWith('Neither side'))
      .map((text) => ['Note', text]),
  );
  const differences = comparison?.differences.length
    ? comparison.differences
    : (probes?.differences ?? []);
  return [
    heading,
    ...rows.map(([label = '', text]) => `  ${label.padEnd(11)} ${text}`),
    ...findingsText('DIFFERS', differences.slice(0, MOST_DIFFERENCES)).map((text) =>
      text.replace(/^/gm, '  '),
    ),
  ].join('\n');
}

import { cpus, totalmem } from 'node:os';
import { CLOSE_ROUNDS, ratioOf, ratiosOf, type Findings, type Row } from './race.js';
import { rounds, threads } from './setup.js';
import { median, medianInterval } from './statistics.js';

/** Rounds drift by 10% or more, so a smaller lead than this, either way, shows nothing. */
const LEAST_LEAD = 1.15;

export function machine({ hasCloseRounds } = { hasCloseRounds: true }): string {
  const hardware = `${cpus().length} cores of ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  const close = hasCloseRounds ? `, or of ${CLOSE_ROUNDS} where contenders are close` : '';
  return `Measured on ${hardware}, with Node ${process.versions.node} and ${threads} thread(s) for each contender. A figure is the median of ${rounds} rounds${close}, with the least and the most.`;
}

type Column = [head: string, cellOf: (row: Row) => string];

const COLUMNS: Column[] = [
  ['Work', ({ work, unit }) => `${work}, ${unit}`],
  ['torchserve-node', ({ ours }) => spreadOf(ours)],
  ['Against', ({ against }) => against],
  ['Theirs', ({ theirs }) => spreadOf(theirs)],
  ['Times better', verdictOf],
];

export function tableOf({ rows, notes = [] }: Findings, columns = COLUMNS): string {
  const heads = columns.map(([head]) => head);
  const body = rows.map((row) => columns.map(([, cellOf]) => cellOf(row)));
  const lines = [heads, heads.map(() => '---'), ...body].map((cells) => `| ${cells.join(' | ')} |`);
  return [lines.join('\n'), ...notes].join('\n\n');
}

/** For whoever runs the benchmark. The docs give what was measured, and no targets. */
export function tableWithTargets(findings: Findings): string {
  const hasTargets = findings.rows.some(({ target }) => target !== undefined);
  return tableOf(findings, hasTargets ? [...COLUMNS, ['Target', targetOf]] : COLUMNS);
}

function verdictOf(row: Row): string {
  const ratio = ratioOf(row);
  const [low, high] = (row.isPaired && medianInterval(ratiosOf(row))) || [];
  if (low && high) return `${ratio.toFixed(3)} (95% interval ${low.toFixed(3)}-${high.toFixed(3)})`;
  const isTie = Math.max(ratio, 1 / ratio) < LEAST_LEAD;
  return isTie ? `${ratio.toFixed(2)}, a tie` : `**${ratio.toFixed(2)}**`;
}

function targetOf(row: Row): string {
  if (row.target === undefined) return '';
  if (ratioOf(row) >= row.target) return String(row.target);
  return `${row.target}, ${ratioOf(row) < 1 ? 'behind' : 'missed'}`;
}

function spreadOf(values: number[]): string {
  const digits = median(values) < 10 ? 2 : median(values) < 100 ? 1 : 0;
  const show = (value: number): string =>
    value.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits });
  if (values.length === 1) return show(median(values));
  return `${show(median(values))} (${show(Math.min(...values))}-${show(Math.max(...values))})`;
}

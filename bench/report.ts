import { readFileSync, writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { scratchFolder } from '../src/tools/models/archive/scratch.js';
import { CLOSE_ROUNDS, median, ratioOf, type Findings, type Row } from './race.js';
import { outputOf, python, rounds, threads } from './setup.js';

const PAGE = 'docs/performance.md';
const CHART = 'docs/performance.svg';

export function machine(): string {
  const hardware = `${cpus().length} cores of ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  return `Measured on ${hardware}, with Node ${process.versions.node} and ${threads} thread(s) for each contender. A figure is the median of ${rounds} rounds, or of ${CLOSE_ROUNDS} where contenders are close, with the least and the most.`;
}

export function tableOf({ rows, notes = [] }: Findings): string {
  const hasTargets = rows.some(({ target }) => target !== undefined);
  const line = (cells: string[]): string => `| ${cells.slice(0, hasTargets ? 6 : 5).join(' | ')} |`;
  const heads = ['Work', 'torchserve-node', 'Against', 'Theirs', 'Times better', 'Target'];
  const body = rows.map((row) => [
    `${row.work}, ${row.unit}`,
    spreadOf(row.ours),
    row.against,
    spreadOf(row.theirs),
    `**${ratioOf(row).toFixed(2)}**`,
    targetOf(row),
  ]);
  const table = [heads, heads.map(() => '---'), ...body].map(line).join('\n');
  return [table, ...notes].join('\n\n');
}

/** Replaces each named section of the docs page, and draws the rows that have a target. */
export function publish(sections: Record<string, string>, rows: Row[]): void {
  let page = readFileSync(PAGE, 'utf8');
  for (const [name, text] of Object.entries(sections)) {
    const section = new RegExp(`(?<=<!-- bench: ${name} -->\\n).*?(?=<!-- end -->)`, 's');
    if (!section.test(page)) throw new Error(`${PAGE} has no section "${name}"`);
    page = page.replace(section, () => `${text}\n`);
  }
  writeFileSync(PAGE, page);

  const data = join(scratchFolder(), 'bars.json');
  const bars = rows.flatMap(({ work, unit, against, target }, at) =>
    target ? [{ label: `${work}, ${unit}`, against, target, ratio: ratioOf(rows[at] as Row) }] : [],
  );
  writeFileSync(data, JSON.stringify(bars));
  outputOf(python.executable, 'bench/chart.py', data, CHART);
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
  return `${show(median(values))} (${show(Math.min(...values))}-${show(Math.max(...values))})`;
}

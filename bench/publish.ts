// Writes what was measured into the docs page, and draws its chart.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../src/tools/models/archive/scratch.js';
import type { Findings } from './race.js';
import { machine, tableOf } from './report.js';
import { outputOf, python } from './setup.js';

const PAGE = 'docs/reference/performance.md';
const CHART = 'docs/reference/performance.svg';

/** A section that says for itself how it was measured. */
export function publishApart(name: string, findings: Findings): void {
  writeSection(name, `${machine({ hasCloseRounds: false })}\n\n${tableOf(findings)}`);
}

/** The first table's opening sentence speaks for all the suites that `publishTogether` takes. */
export function checkMeasuredAlike(): void {
  const [stated] = readSection('peers').split('\n');
  if (stated !== machine())
    throw new Error(
      `These suites share a table with others, so publish every suite, or measure as those were:\n${stated}`,
    );
}

/**
 * The rows with a target make one table, and each suite's other rows make their own.
 * @param keepsOthers Whether the rows of suites that did not run stay in that table.
 */
export function publishTogether(found: Map<string, Findings>, keepsOthers: boolean): void {
  for (const [name, findings] of found) {
    const rows = findings.rows.filter(({ target }) => !target);
    if (rows.length > 0) writeSection(name, tableOf({ ...findings, rows }));
  }
  const aimed = [...found.values()].flatMap(({ rows }) => rows.filter(({ target }) => target));
  const [head, rule, ...fresh] = tableOf({ rows: aimed }).split('\n');
  const before = readSection('peers')
    .split('\n')
    .filter((line) => line.startsWith('|'));
  const lines = keepsOthers ? merged(before.slice(2), fresh) : fresh;
  writeSection('peers', [machine(), '', head, rule, ...lines].join('\n'));

  const data = join(scratchFolder(), 'bars.json');
  const bars = lines.map(cellsOf).map(([label, , against, , verdict = '']) => ({
    label,
    against,
    ratio: parseFloat(verdict.replaceAll('*', '')),
  }));
  writeFileSync(data, JSON.stringify(bars));
  outputOf(python.executable, 'bench/chart.py', data, CHART);
}

/** The fresh rows of a kind of work take the place of its old ones. */
function merged(old: string[], fresh: string[]): string[] {
  const workOf = (line: string): string | undefined => cellsOf(line)[0];
  return [...new Set([...old, ...fresh].map(workOf))].flatMap((work) => {
    const isOwn = (line: string): boolean => workOf(line) === work;
    return (fresh.some(isOwn) ? fresh : old).filter(isOwn);
  });
}

function cellsOf(line: string): string[] {
  return line.slice(2, -2).split(' | ');
}

function sectionPattern(name: string): RegExp {
  return new RegExp(`(?<=<!-- bench: ${name} -->\\n).*?(?=<!-- end -->)`, 's');
}

function readSection(name: string): string {
  const text = sectionPattern(name).exec(readFileSync(PAGE, 'utf8'))?.[0];
  if (text === undefined) throw new Error(`${PAGE} has no section "${name}"`);
  return text;
}

function writeSection(name: string, text: string): void {
  if (readSection(name) === `${text}\n`) return;
  writeFileSync(
    PAGE,
    readFileSync(PAGE, 'utf8').replace(sectionPattern(name), () => `${text}\n`),
  );
}

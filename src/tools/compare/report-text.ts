// A report for people: each request that needs a look, and then the totals.

import type { Comparison } from '../../../handlers/task.js';
import { rounded } from './answers/walk.js';
import type { Finding, Report, SideReport } from './report.js';

type Line = [label: string, text: string];

/** Past this many of a kind, a request gets one line in place of three. */
const MAX_DETAILED = 20;
const MAX_TIES = 3;

export function reportText(report: Report): string {
  const { differences, failures, ties, notes } = report;
  const totals: Line[] = [
    ['Compared by', methodOf(report)],
    ...notes.map((note): Line => ['Note', note]),
    ['Requests', countsOf(report)],
    ['Worst', worstOf(report)],
    ...sideLines('Old', report.old),
    ...sideLines('New', report.new),
  ];
  return [
    ...findingsText('DIFFERS', differences),
    ...findingsText('BOTH FAILED', failures),
    ...findingsText('NEAR TIE', ties.slice(0, MAX_TIES)),
    totals.map(([label, text]) => label.padEnd(13) + text).join('\n'),
    conclusionOf(report),
  ].join('\n\n');
}

export function findingsText(label: string, findings: Finding[]): string[] {
  const heading = ({ sample, inBatch, path, reason }: Finding): string =>
    `${label} ${sample}${inBatch ? ', only in a batch,' : ''} at ${path}: ${reason}`;
  const detailed = findings.slice(0, MAX_DETAILED).map((finding) => {
    const values = (['old', 'new'] as const).map((side) => {
      const remark = finding.changedInBatch.includes(side) ? '   (not its answer alone)' : '';
      return `  ${side}: ${finding[side]}${remark}`;
    });
    return [heading(finding), ...values].join('\n');
  });
  const brief = findings
    .slice(MAX_DETAILED)
    .map((finding) => `${heading(finding)} (old: ${finding.old}; new: ${finding.new})`);
  return brief.length > 0 ? [...detailed, brief.join('\n')] : detailed;
}

function methodOf({
  comparedBy: { comparisons, from, task },
  tolerance,
  minCosine,
}: Report): string {
  const ways: Record<Comparison, string> = {
    numbers: `numbers within ${tolerance}`,
    ranking: `ranking, with scores within ${tolerance}`,
    cosine: `cosine of at least ${Number(minCosine.toFixed(12))}, and length`,
    boxes: `matching boxes, with scores within ${tolerance}`,
    pixels: `each pixel's class, with probabilities within ${tolerance}`,
  };
  const source = {
    option: 'as asked',
    task: `as for ${task}`,
    'unlike tasks': 'since the two sides have unlike tasks',
    shape: "inferred from the answers' shape, since no task is known",
  }[from];
  const all = from === 'shape' ? new Set([...comparisons, 'numbers' as const]) : comparisons;
  return `${Array.from(all, (name) => ways[name]).join('; ')} (${source})`;
}

function countsOf(report: Report): string {
  const { requests, agreed, differed, bothFailed, notCompared, batched, ties } = report;
  const counts = [
    `${agreed} agree${ties.length > 0 ? ` (${ties.length} by a near tie)` : ''}`,
    `${differed} differ`,
    ...(bothFailed > 0 ? [`${bothFailed} failed on both sides`] : []),
    ...(notCompared > 0 ? [`${notCompared} not compared`] : []),
  ];
  return `${requests}: ${counts.join(', ')}${batched > 0 ? `; ${batched} also compared in batches` : ''}`;
}

function worstOf({ worst }: Report): string {
  const words = {
    number: (size: number) => `a difference of ${rounded(size)}`,
    cosine: (size: number) => `a cosine of ${Number((1 - size).toFixed(9))}`,
    box: (size: number) => `a box moved by ${rounded(size)}`,
  };
  const gaps = (['number', 'cosine', 'box'] as const).flatMap((measure) => {
    const gap = worst[measure];
    if (!gap) return [];
    return words[measure](gap.size) + (gap.size > 0 ? `, in ${gap.sample} at ${gap.path}` : '');
  });
  return gaps.join('; ') || 'no numbers were compared';
}

export function sideLines(label: string, side: SideReport): Line[] {
  const { name, latencyMs: alone, batchLatencyMs: batch, largestBatch, memoryBytes, lost } = side;
  const facts = [
    alone
      ? `latency p50 ${alone.p50.toFixed(2)} ms, p95 ${alone.p95.toFixed(2)} ms`
      : 'latency not measured',
    ...(batch ? [`${batch.p50.toFixed(2)} ms for ${largestBatch} at once`] : []),
    memoryBytes === null ? 'memory unknown' : `memory ${Math.round(memoryBytes / 2 ** 20)} MiB`,
  ];
  return [
    [label, name],
    ['', facts.join('; ')],
    ...(lost
      ? [['', `stopped answering at ${lost.samples.join(', ')}: ${lost.message}`] as Line]
      : []),
  ];
}

function conclusionOf(report: Report): string {
  const { agrees, requests, agreed, differed, bothFailed } = report;
  const lost = (['old', 'new'] as const).filter((side) => report[side].lost);
  const sentences = [
    differed > 0 && `They differ on ${differed} of ${requests} requests.`,
    ...lost.map((side) => `The ${side} side stopped answering, so the comparison is incomplete.`),
    agrees && `They agree on ${agreed} of ${requests} requests.`,
    bothFailed > 0 && `Both sides failed on ${bothFailed}, which is no evidence of agreement.`,
    agreed + differed === 0 && 'Nothing was shown to agree.',
  ];
  return sentences.filter(Boolean).join(' ');
}

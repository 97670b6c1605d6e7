// What a comparison found, as plain data.

import type { Comparison } from '../../../handlers/task.js';
import { latencyOf, type Latency } from '../measure/latency.js';
import type { Verdict } from './answers/compare-answers.js';
import type { Criteria, Difference, Gap, Measure } from './answers/walk.js';
import type { Loss, Run } from './run.js';
import type { Sample } from './samples.js';

/** Where the way of comparing came from. */
export interface Basis {
  comparison?: Comparison;
  from: 'option' | 'task' | 'unlike tasks' | 'shape';
  task?: string;
}

/** One pair of answers. */
export interface Check extends Verdict {
  sample: Sample;
  inBatch: boolean;
  /** The sides whose answer in a batch is not their own answer alone. */
  changed?: ('old' | 'new')[];
}

export interface Finding extends Difference {
  sample: string;
  /** True when it showed only in a batch. */
  inBatch: boolean;
  changedInBatch: ('old' | 'new')[];
}

export interface SideReport {
  name: string;
  /** The largest batch that it answered. For a URL, the most requests in flight. */
  largestBatch: number;
  /** Of one request alone. */
  latencyMs: Latency | null;
  batchLatencyMs: Latency | null;
  memoryBytes: number | null;
  lost: Loss | null;
}

/** What `--json` prints, so fields may be added but never changed. */
export interface Report {
  /** No request differs, at least one agrees, and neither side was lost. */
  agrees: boolean;
  /** The sum of the next four. */
  requests: number;
  agreed: number;
  differed: number;
  bothFailed: number;
  notCompared: number;
  /** How many requests were compared in a batch too. */
  batched: number;
  comparedBy: { comparisons: Comparison[]; from: Basis['from']; task: string | null };
  tolerance: number;
  minCosine: number;
  worst: Record<Measure, (Gap & { sample: string }) | null>;
  /** The first difference of each request that has one. */
  differences: Finding[];
  failures: Finding[];
  /** Requests that agree only because a near tie may fall either way. */
  ties: Finding[];
  /** What limits the evidence, in sentences. */
  notes: string[];
  old: SideReport;
  new: SideReport;
}

interface Evidence {
  requests: number;
  checks: Check[];
  runs: Record<'old' | 'new', Run>;
  criteria: Criteria;
  basis: Basis;
  notes: string[];
}

export function reportOf({ requests, checks, runs, criteria, basis, notes }: Evidence): Report {
  const bySample = new Map<Sample, Check[]>();
  for (const check of checks)
    bySample.set(check.sample, [...(bySample.get(check.sample) ?? []), check]);

  const [differences, failures, ties]: [Finding[], Finding[], Finding[]] = [[], [], []];
  for (const own of bySample.values()) {
    const differing = own.find(({ outcome }) => outcome === 'differ');
    const failing = own.find(({ outcome }) => outcome === 'both failed');
    const tied = own.find(({ tie }) => tie);
    if (differing) differences.push(findingOf(differing));
    else if (failing) failures.push(findingOf(failing));
    else if (tied) ties.push(findingOf(tied));
  }
  const agreed = bySample.size - differences.length - failures.length;
  const used = new Set(checks.flatMap((check) => [...check.used]));
  const batched = new Set(checks.flatMap(({ sample, inBatch }) => (inBatch ? [sample] : []))).size;
  return {
    agrees: agreed > 0 && differences.length === 0 && !runs.old.loss && !runs.new.loss,
    requests,
    agreed,
    differed: differences.length,
    bothFailed: failures.length,
    notCompared: requests - bySample.size,
    batched,
    comparedBy: {
      comparisons: basis.comparison ? [basis.comparison] : used.size > 0 ? [...used] : ['numbers'],
      from: basis.from,
      task: basis.task ?? null,
    },
    tolerance: criteria.tolerance,
    minCosine: criteria.minCosine,
    worst: {
      number: worstOf(checks, 'number'),
      cosine: worstOf(checks, 'cosine'),
      box: worstOf(checks, 'box'),
    },
    differences,
    failures,
    ties,
    notes,
    old: sideReportOf(runs.old),
    new: sideReportOf(runs.new),
  };
}

function findingOf({ sample, inBatch, changed = [], difference, tie }: Check): Finding {
  const found = (difference ?? tie) as Difference;
  return { sample: sample.name, inBatch, changedInBatch: changed, ...found };
}

function worstOf(checks: Check[], measure: Measure): Report['worst'][Measure] {
  return checks.reduce<Report['worst'][Measure]>((worst, check) => {
    const gap = check.worst[measure];
    return gap && gap.size > (worst?.size ?? -1) ? { ...gap, sample: check.sample.name } : worst;
  }, null);
}

function sideReportOf({ side, aloneMs, batchMs, largestBatch, memory, loss }: Run): SideReport {
  return {
    name: side.name,
    largestBatch,
    latencyMs: side.isRecorded ? null : latencyOf(aloneMs),
    batchLatencyMs: side.isRecorded ? null : latencyOf(batchMs),
    memoryBytes: memory ?? null,
    lost: loss ?? null,
  };
}

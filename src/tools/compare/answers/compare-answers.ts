// The verdict on two answers to one request.

import type { Comparison } from '../../../../handlers/task.js';
import { excerptOf } from '../../measure/endpoint.js';
import { hasFailed, type Answer } from '../side.js';
import { boxes } from './boxes.js';
import { cosine, minCosineFor } from './cosine.js';
import { decodeAnswer } from './decode.js';
import { pixels } from './pixels.js';
import { ranking } from './ranking.js';
import { isFields, shown } from './value.js';
import { Walk, type Criteria, type Difference, type Rule } from './walk.js';

export const DEFAULT_TOLERANCE = 1e-4;

/** Detections come first, since they are a list of scored entries too. */
const RULES: readonly (readonly [Comparison, Rule])[] = [
  ['boxes', boxes],
  ['ranking', ranking],
  ['pixels', pixels],
  ['cosine', cosine],
];

export interface Verdict extends Pick<Walk, 'worst' | 'used' | 'tie'> {
  outcome: 'agree' | 'differ' | 'both failed';
  /** Unless they agree: the first difference, or the two failures. */
  difference: Difference | undefined;
}

export function criteriaOf(given: Partial<Criteria>): Criteria {
  const { comparison, threshold, tolerance = DEFAULT_TOLERANCE } = given;
  return {
    comparison,
    threshold,
    tolerance,
    minCosine: given.minCosine ?? minCosineFor(tolerance),
  };
}

export function compareAnswers(old: Answer, next: Answer, given: Partial<Criteria> = {}): Verdict {
  const criteria = criteriaOf(given);
  if (hasFailed(old) || hasFailed(next) || old.status !== next.status) return byStatus(old, next);

  const [a, b] = [decodeAnswer(old, next.contentType), decodeAnswer(next, old.contentType)];
  const rules = RULES.filter(([name]) => (criteria.comparison ?? name) === name);
  const walk = new Walk(criteria, rules, a.format);
  if (a.format === b.format) walk.compare(a.value, b.value, '$');
  else if (!old.body.equals(next.body))
    walk.differ('$', a.value, b.value, `one is ${a.format}, and the other ${b.format}`);
  const { difference, worst, used, tie } = walk;
  return { outcome: difference ? 'differ' : 'agree', difference, worst, used, tie };
}

function byStatus(old: Answer, next: Answer): Verdict {
  // The Python worker answers 503 to any bad request, so naming the fault better is no difference.
  const bothFailed =
    hasFailed(old) && hasFailed(next) && (old.status === next.status || old.status >= 500);
  const reason = bothFailed
    ? 'both sides failed, which is no evidence that they agree'
    : hasFailed(old) === hasFailed(next)
      ? 'the statuses differ'
      : `only the ${hasFailed(old) ? 'old' : 'new'} side failed`;
  return {
    outcome: bothFailed ? 'both failed' : 'differ',
    difference: { path: 'status', old: summaryOf(old), new: summaryOf(next), reason },
    worst: {},
    used: new Set(),
    tie: undefined,
  };
}

function summaryOf(answer: Answer): string {
  const { status, body, failed } = answer;
  if (failed && status < 300) {
    const chunk = body.subarray(Math.max(body.lastIndexOf('{"error":'), 0));
    const message = /"message":"(.*?)(\\n|"}})/.exec(chunk.toString())?.[1];
    return `${status}, and then an error: ${excerptOf(message ?? chunk.toString())}`;
  }
  const { value } = decodeAnswer(answer);
  const message = isFields(value) ? value.get('message') : value;
  const isMessage = hasFailed(answer) && typeof message === 'string';
  return `${status} ${isMessage ? excerptOf(message) : shown(value)}`;
}

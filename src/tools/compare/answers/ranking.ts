// Scored entries: a map of labels to scores, or a list of objects that each have a `score`.
//
// Two near-equal scores may swap places, and so one entry may take another's place at the cut of a
// top k. A wrong label with the right score looks just like that, so the cut is held to all that
// the answers can show.

import {
  isFields,
  isNumbers,
  isNumeric,
  pathTo,
  scoreOf,
  without,
  type Fields,
  type Value,
} from './value.js';
import type { Rule, Walk } from './walk.js';

interface Entry {
  key: string | number;
  value: Value;
  score: number;
  /** What a report shows of it. */
  whole: Value;
}

/** What summing float32 probabilities can be off by, and what rounding them for display can. */
const [SUM_ERROR, DISPLAY_ERROR] = [1e-6, 1e-3];
/** With fewer fields than this, an object of unknown meaning is not taken for a top k. */
const LEAST_INFERRED_CUT = 3;

export const ranking: Rule = (oldValue, nextValue, path, walk) => {
  const [oldZipped, nextZipped] = [zipped(oldValue), zipped(nextValue)];
  if (oldZipped && nextZipped && walk.criteria.comparison) {
    walk.compare(oldZipped, nextZipped, path);
    return true;
  }
  const [old, next] = [entriesOf(oldValue), entriesOf(nextValue)];
  if (!old || !next || old.length !== next.length) return false;
  if (isFields(oldValue) !== isFields(nextValue)) return false;
  const isInferred = walk.criteria.comparison === undefined;
  if (isInferred && ![old, next].every(looksRanked)) return false;

  const partners = partnersOf(old, next, walk);
  const taken = new Set(partners);
  const dropped = old.filter((_, at) => !partners[at]);
  const added = next.filter((entry) => !taken.has(entry));
  const mayCut =
    (!isInferred || (old.length >= LEAST_INFERRED_CUT && isDistribution(old))) &&
    fitsBelow(dropped, old, next, walk) &&
    fitsBelow(added, next, old, walk);

  old.forEach((entry, at) => {
    const [partner, rival, here] = [partners[at], next[at] as Entry, pathTo(path, entry.key)];
    if (partner) walk.compare(entry.value, partner.value, here);
    if (partner === rival) return;
    if (!partner && !mayCut)
      walk.differ(
        here,
        entry.whole,
        rival.whole,
        `place ${at + 1} has another entry, and no tie shows`,
      );
    else if (!walk.isNear(entry.score, rival.score))
      walk.differ(here, entry.whole, rival.whole, `place ${at + 1} has another entry and score`);
    else walk.excuse(here, entry.whole, rival.whole, 'near-equal scores changed places');
  });
  return true;
};

/** Zero-shot classification gives its `labels` and their `scores` as two lists. */
function zipped(value: Value): Fields | undefined {
  if (!isFields(value)) return undefined;
  const [labels, scores] = [value.get('labels'), value.get('scores')];
  if (!Array.isArray(labels) || !isNumbers(scores) || labels.length !== scores.length)
    return undefined;
  const entries = labels.map(
    (label, at) =>
      new Map<string, Value>([
        ['label', label],
        ['score', scores[at] as Value],
      ]),
  );
  return without(value, 'scores').set('labels', entries);
}

function entriesOf(value: Value): Entry[] | undefined {
  const entries = isFields(value)
    ? Array.from(value, ([key, item]) => ({
        key,
        value: item,
        score: isNumeric(item) ? Number(item) : NaN,
        whole: new Map([[key, item]]),
      }))
    : Array.isArray(value) && isFields(value[0])
      ? value.map((item, key) => ({ key, value: item, score: scoreOf(item), whole: item }))
      : [];
  return entries.length > 0 && entries.every(({ score }) => Number.isFinite(score))
    ? entries
    : undefined;
}

/** For each old entry, the new one that stands for the same thing. */
function partnersOf(old: Entry[], next: Entry[], walk: Walk): (Entry | undefined)[] {
  if (typeof old[0]?.key === 'string') {
    const byLabel = new Map(next.map((entry) => [entry.key, entry]));
    return old.map(({ key }) => byLabel.get(key));
  }
  const free = new Set(next);
  const partners: (Entry | undefined)[] = old.map(() => undefined);
  const pair = (matches: (a: Fields, b: Fields) => boolean, isInPlace = false): void =>
    old.forEach(({ value }, at) => {
      if (partners[at]) return;
      const candidates = isInPlace ? [next[at] as Entry] : [...free];
      const partner = candidates.find((other) => matches(value as Fields, other.value as Fields));
      if (partner) free.delete((partners[at] = partner));
    });
  const isSame = (a: Value, b: Value): boolean => isSameEntry(a, b, walk);
  pair(isSame, true);
  pair(isSame);
  // The same token with another text, or the same text at other offsets, is a fault and no tie.
  pair((a, b) => sharesAll('bigint', a, b) || sharesAll('string', a, b));
  return partners;
}

function isSameEntry(a: Value, b: Value, walk: Walk): boolean {
  return isFields(a) && isFields(b) && walk.agrees(without(a, 'score'), without(b, 'score'));
}

function sharesAll(type: 'bigint' | 'string', a: Fields, b: Fields): boolean {
  const own = [...without(a, 'score')].filter(([, value]) => typeof value === type);
  return own.length > 0 && own.every(([key, value]) => b.get(key) === value);
}

/** Whether these entries of `own` could lie just below the cut of `other`. */
function fitsBelow(missing: Entry[], own: Entry[], other: Entry[], walk: Walk): boolean {
  // With the best entries unlike, nothing shows that the two use the same names.
  if (!isDescending(own) || missing.includes(own[0] as Entry)) return false;
  const isRepeat = (one: Entry): boolean =>
    own.some((entry) => entry !== one && isSameEntry(one.value, entry.value, walk));
  if (missing.some(isRepeat)) return false;
  const cut = (other.at(-1) as Entry).score;
  if (!missing.every(({ score }) => score <= cut || walk.isNear(score, cut))) return false;
  if (!isDistribution(other)) return true;
  // Probabilities add up to 1, so the other list must have left enough for them.
  const noise = own.reduce(
    (sum, { score }, at) => sum + Math.abs(score - (other[at] as Entry).score),
    0,
  );
  return sumOf(missing) <= Math.max(1 - sumOf(other), 0) + noise + SUM_ERROR;
}

const sumOf = (entries: Entry[]): number => entries.reduce((sum, { score }) => sum + score, 0);
const areShares = (entries: Entry[]): boolean =>
  entries.every(({ score }) => score >= 0 && score <= 1);
const isDistribution = (entries: Entry[]): boolean =>
  areShares(entries) && sumOf(entries) <= 1 + DISPLAY_ERROR;
const isDescending = (entries: Entry[]): boolean =>
  entries.every(({ score }, at) => score <= (entries[at - 1]?.score ?? Infinity));
const looksRanked = (entries: Entry[]): boolean =>
  entries.length > 1 &&
  areShares(entries) &&
  isDescending(entries) &&
  entries.some(({ score }) => !Number.isInteger(score));

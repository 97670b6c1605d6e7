// Detections: a list of objects that each have a `score` and a box, matched one to one in any order.

import { isFields, isNumbers, pathTo, scoreOf, without, type Fields, type Value } from './value.js';
import type { Rule, Walk } from './walk.js';

interface Detection {
  at: number;
  whole: Fields;
  score: number;
  /** The box's field, which is the label in TorchServe's shape, and the names of its sides. */
  boxName: string;
  box: number[];
  isRounded: boolean;
  /** Whether its names say that it is a box. */
  isNamed: boolean;
  rest: Fields;
}

/** That of both workers' `object_detector`. */
const USUAL_THRESHOLD = 0.5;
/** Boxes that are given as shares of the picture can overhang it a little. */
const MAX_SHARE = 2;
/** Four numbers of unknown meaning that span less than this are not taken for pixels. */
const LEAST_INFERRED_SIZE = 8;

export const boxes: Rule = (oldValue, nextValue, path, walk) => {
  const [old, next] = [detectionsOf(oldValue), detectionsOf(nextValue)];
  if (!old || !next || old.length + next.length === 0) return false;
  const all = [...old, ...next];
  const { comparison, tolerance, threshold = USUAL_THRESHOLD } = walk.criteria;
  const isSure = comparison !== undefined || all.every(({ isNamed }) => isNamed);
  if (!isSure && !all.every(hasCorners)) return false;
  // A lower score shows that the cut is somewhere else.
  const hasCut = all.every(({ score }) => score >= threshold || walk.isNear(score, threshold));
  const isNeeded = ({ score }: Detection): boolean => !hasCut || !walk.isNear(score, threshold);
  const inPixels = all.some((one) =>
    isSure ? one.box.some((side) => side > MAX_SHARE) : sizeOf(one) >= LEAST_INFERRED_SIZE,
  );

  const slack = (a: Detection, b: Detection): number => {
    const areRounded = a.isRounded && b.isRounded;
    // Four integers may be ids.
    if (areRounded && !isSure) return 0;
    if (!inPixels || tolerance === 0) return tolerance;
    return Math.max(areRounded ? 1 : 0.5, tolerance * sizeOf(a));
  };
  const fits = (a: Detection, b: Detection): boolean =>
    walk.isNear(a.score, b.score) && shiftOf(a, b) <= slack(a, b) && isSameKind(a, b, walk);

  // If each side's needed detections can all be matched, one matching covers both (Mendelsohn and Dulmage).
  const forward = matched(old, next, isNeeded, fits);
  const backward = matched(next, old, isNeeded, (b, a) => fits(a, b));
  const [oldLeft, nextLeft] = [
    old.filter((one) => !forward.has(one)),
    next.filter((one) => !backward.has(one)),
  ];
  const measure = (a: Detection, b: Detection): void => {
    walk.measure('number', Math.abs(a.score - b.score), `${pathTo(path, a.at)}.score`);
    walk.measure('box', shiftOf(a, b), pathTo(path, a.at));
  };
  forward.forEach((b, a) => measure(a, b));

  const lost = oldLeft.find(isNeeded);
  if (lost) {
    const [nearest] = nextLeft.sort((a, b) => shiftOf(lost, a) - shiftOf(lost, b));
    if (nearest && isSameKind(lost, nearest, walk)) measure(lost, nearest);
    walk.differ(pathTo(path, lost.at), lost.whole, nearest?.whole, 'no new detection matches it');
  }
  const extra = nextLeft.find(isNeeded);
  if (extra)
    walk.differ(pathTo(path, extra.at), undefined, extra.whole, 'no old detection matches it');
  const faint = oldLeft[0] ?? nextLeft[0];
  if (faint) {
    const reason = 'a detection at the threshold is missing';
    walk.excuse(pathTo(path, faint.at), oldLeft[0]?.whole, nextLeft[0]?.whole, reason);
  }
  return true;
};

function detectionsOf(value: Value): Detection[] | undefined {
  if (!Array.isArray(value) || (value.length > 0 && !isFields(value[0]))) return undefined;
  const detections = value.map(detectionOf);
  return detections.every((one) => one !== undefined) ? detections : undefined;
}

/** TorchServe's `{"cat": [x1, y1, x2, y2], "score": s}`, or one with a box of four named sides. */
function detectionOf(whole: Value, at: number): Detection | undefined {
  const score = scoreOf(whole);
  if (!isFields(whole) || !Number.isFinite(score)) return undefined;
  for (const [key, field] of whole) {
    const names = isFields(field) ? [...field.keys()].sort(inCornerOrder) : [];
    const sides = isFields(field) ? names.map((name) => field.get(name)) : field;
    if (!isNumbers(sides) || sides.length !== 4) continue;
    const box = sides.map(Number);
    if (!box.every(Number.isFinite)) return undefined;
    const isRounded = sides.every((side) => typeof side === 'bigint');
    const [boxName, rest] = [JSON.stringify([key, names]), without(whole, key, 'score')];
    const isNamed = /(^|_)b?box(es)?$/i.test(key);
    return { at, whole, score, boxName, box, isRounded, isNamed, rest };
  }
  return undefined;
}

/** Puts `xmin`, `ymin`, `xmax` and `ymax` in that order, and other names in some fixed one. */
const inCornerOrder = (a: string, b: string): number =>
  Number(/max|2/.test(a)) - Number(/max|2/.test(b)) || (a < b ? -1 : 1);

const hasCorners = ({ box: [x1 = 0, y1 = 0, x2 = 0, y2 = 0] }: Detection): boolean =>
  x1 <= x2 && y1 <= y2;

const sizeOf = ({ box: [x1 = 0, y1 = 0, x2 = 0, y2 = 0] }: Detection): number =>
  Math.max(Math.abs(x2 - x1), Math.abs(y2 - y1));

const shiftOf = (a: Detection, b: Detection): number =>
  Math.max(...a.box.map((side, at) => Math.abs(side - (b.box[at] as number))));

const isSameKind = (a: Detection, b: Detection, walk: Walk): boolean =>
  a.boxName === b.boxName && walk.agrees(a.rest, b.rest);

/** A largest matching, by augmenting paths. The needed go first, and none loses its match later. */
function matched(
  own: Detection[],
  others: Detection[],
  isNeeded: (one: Detection) => boolean,
  fits: (one: Detection, other: Detection) => boolean,
): Map<Detection, Detection> {
  const choices = new Map(
    own.map((one) => [
      one,
      others.filter((other) => fits(one, other)).sort((a, b) => shiftOf(one, a) - shiftOf(one, b)),
    ]),
  );
  const owners = new Map<Detection, Detection>();
  const place = (one: Detection, tried: Set<Detection>): boolean => {
    const fitting = choices.get(one) ?? [];
    const found =
      fitting.find((other) => !owners.has(other)) ??
      fitting.find(
        (other) => !tried.has(other) && place(owners.get(other) as Detection, tried.add(other)),
      );
    if (found) owners.set(found, one);
    return found !== undefined;
  };
  for (const one of [...own.filter(isNeeded), ...own.filter((each) => !isNeeded(each))])
    place(one, new Set());
  return new Map(Array.from(owners, ([other, one]) => [one, other]));
}

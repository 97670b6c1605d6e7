// The proofs of the tasks that read a picture.

import { byLabel, type Scored } from './encoders.js';
import type { Parameters, Picture, Proof } from './proof.js';

interface Detection extends Scored {
  box: number[];
}

const PICTURES: Record<string, Picture> = {
  'a 400x267 photo': { width: 400, height: 267, format: 'jpeg' },
  'a tall picture': { width: 301, height: 513, format: 'png' },
  'a small, grey square': { width: 48, height: 48, format: 'png', colours: 'grey' },
  'a wide, transparent strip': { width: 640, height: 173, format: 'png', colours: 'transparent' },
};

const USUAL_THRESHOLD = 0.5;
/** A detector must find this many things in a picture for the picture to show much. */
const ENOUGH_DETECTIONS = 3;

export const anyPicture: Proof = {
  samples: () => Object.entries(PICTURES).map(([name, picture]) => ({ name, picture })),
};

export const labelling: Proof = {
  ...anyPicture,
  settings: ['topk', 'function_to_apply'],
  question: (_, { topk = 5, ...others }) => ({ options: { top_k: topk, ...others } }),
  answer: byLabel,
};

export const embeddingPictures: Proof = {
  ...anyPicture,
  settings: ['normalize'],
  question: (_, { normalize = true }) => ({ options: { normalize }, readout: 'image-embedding' }),
};

const above = (found: Detection[], { threshold = USUAL_THRESHOLD }: Parameters): Detection[] =>
  found.filter(({ score }) => score >= Number(threshold)).sort((a, b) => b.score - a.score);

export const detecting: Proof = {
  ...anyPicture,
  settings: ['threshold'],
  // What lies below the threshold shows how far to lower it.
  question: () => ({ options: { threshold: 0 } }),
  answer: (found: Detection[], parameters) =>
    above(found, parameters).map(
      ({ label, box, score }) =>
        new Map<string, unknown>([
          [label, box],
          ['score', score],
        ]),
    ),
  closer(results: Detection[][], { handler }) {
    if (results.some((found) => above(found, handler).length >= ENOUGH_DETECTIONS))
      return undefined;
    const lowest = results.map(
      (found) => above(found, { threshold: 0 }).slice(0, ENOUGH_DETECTIONS).at(-1)?.score ?? 0,
    );
    const threshold = Number((0.9 * Math.max(...lowest)).toPrecision(2));
    return { handler: { threshold }, since: 'little was found in any picture' };
  },
};

export const segmenting: Proof = {
  ...anyPicture,
  pipeline: 'image-segmentation',
  question: () => ({ options: {}, readout: 'likeliest-classes' }),
};

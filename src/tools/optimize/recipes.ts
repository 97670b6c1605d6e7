// The ways of making a model's numbers smaller. docs/reference/optimize.md describes them.

export interface Recipe {
  /** For the report. */
  name: string;
  method: 'rows' | 'blocks' | 'convolutions';
  bits: 8 | 4;
  turns?: boolean;
  /** The share of the weights that may stay in float32. */
  spared?: number;
  isCareful?: boolean;
}

/** How many weights each kind of operator has. */
export interface Survey {
  products: number;
  convolutions: number;
}

/** Each recipe of a ladder is slower and more exact than the one before, so the first that passes ends it. */
export type Ladder = Recipe[];

const ROWS: Recipe = { name: 'int8 by rows', method: 'rows', bits: 8 };
const ROTATED: Recipe = { ...ROWS, name: 'int8 by rotated rows', turns: true };
const SPARING = [0.15, 0.4].map((spared) => ({
  ...ROTATED,
  name: `${ROTATED.name}, ${100 * spared}% in float32`,
  spared,
}));
const CONVOLUTIONS: Recipe = { name: 'int8 convolutions', method: 'convolutions', bits: 8 };
const CAREFUL = { ...CONVOLUTIONS, name: 'int8 convolutions, narrow ranges', isCareful: true };

export const blocksOf = (bits: 8 | 4): Recipe => ({
  name: `${bits}-bit blocks`,
  method: 'blocks',
  bits,
});

/** Below this share of the weights, a kind of operator takes too little of the time. */
const LEAST_SHARE = 0.15;

export function isConvolutional({ products, convolutions }: Survey): boolean {
  return convolutions > LEAST_SHARE * (products + convolutions);
}

/** @param kind Of a generator. A causal one's inputs have spikes that plain rows do not bear. */
export function laddersFor(
  survey: Survey,
  kind: 'causal' | 'encoder-decoder' | undefined,
): Ladder[] {
  const { products, convolutions } = survey;
  const rows = [...(kind === 'causal' ? [] : [ROWS]), ROTATED, ...SPARING];
  return [
    ...(isConvolutional(survey) ? [[CONVOLUTIONS, CAREFUL]] : []),
    ...(products > LEAST_SHARE * (products + convolutions) ? [rows] : []),
    ...(products > 0 && kind ? [[blocksOf(8)], [blocksOf(4)]] : []),
  ];
}

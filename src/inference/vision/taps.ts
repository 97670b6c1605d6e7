// Which source pixels make each scaled pixel along one axis, and with what weights. The weights are
// whole numbers, rounded as Pillow or PyTorch rounds them for 8-bit pictures.

const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(x * Math.PI) / (x * Math.PI));

const KERNELS = {
  box: { reach: 0.5, weight: (x: number) => (x > -0.5 && x <= 0.5 ? 1 : 0) },
  bilinear: { reach: 1, weight: (x: number) => Math.max(0, 1 - Math.abs(x)) },
  hamming: {
    reach: 1,
    weight(x: number) {
      if (x === 0) return 1;
      // Pillow writes its two constants in single precision.
      const window = Math.fround(0.54) + Math.fround(0.46) * Math.cos(x * Math.PI);
      return Math.abs(x) < 1 ? sinc(x) * window : 0;
    },
  },
  bicubic: {
    reach: 2,
    weight(signed: number) {
      const x = Math.abs(signed);
      if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
      return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
    },
  },
  lanczos: { reach: 3, weight: (x: number) => (x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0) },
};

export type Filter = 'nearest' | keyof typeof KERNELS;

/** In the order of Pillow's numbers for them. */
export const FILTERS: readonly Filter[] = [
  'nearest',
  'lanczos',
  'bilinear',
  'bicubic',
  'box',
  'hamming',
];

export interface Resampling {
  filter: Filter;
  /** Transformers' `...Fast` processors scale with PyTorch, and all else with Pillow. */
  library: 'pillow' | 'torch';
}

/** `from` pixels become `to`, of which `count` are wanted, beginning at `start`. */
export interface Axis {
  from: number;
  to: number;
  start: number;
  count: number;
}

export interface Taps {
  /** For each wanted pixel, the first source pixel, and how many follow it. */
  firsts: Int32Array;
  lengths: Int32Array;
  /** One pixel's after another's. Those of a pixel add up to about `1 << bits`. */
  weights: Int32Array;
  bits: number;
}

const PILLOW_BITS = 22;
/** Beyond this many pixels, Pillow's running sum is replaced by a product, which takes no time. */
const MAX_SUMMED = 2 ** 24;

export function tapsOf(axis: Axis, { filter, library }: Resampling): Taps {
  const { from, to, start, count } = axis;
  if (filter === 'nearest' || from === to) {
    const ones = new Int32Array(count).fill(1);
    const firsts = library === 'torch' ? nearestOfTorch(axis) : nearestOfPillow(axis);
    return { firsts, lengths: ones, weights: ones.map(() => 2), bits: 1 };
  }
  const kernel = KERNELS[filter];
  const scale = from / to;
  // When shrinking, the filter widens to cover every source pixel.
  const spread = Math.max(1, scale);
  const [support, narrowing] = [kernel.reach * spread, 1 / spread];
  const shares = new Float64Array(2 * Math.ceil(support) + 1);
  /** Fills `shares`, and gives the first source pixel and the number of them. */
  const share = (index: number): [number, number] => {
    const centre = (index + 0.5) * scale;
    const first = Math.max(0, Math.trunc(centre - support + 0.5));
    const length = Math.min(from, Math.trunc(centre + support + 0.5)) - first;
    let total = 0;
    for (let tap = 0; tap < length; tap++)
      total += shares[tap] = kernel.weight((tap + first - centre + 0.5) * narrowing);
    for (let tap = 0; tap < length; tap++) shares[tap] = (shares[tap] as number) / (total || 1);
    return [first, length];
  };

  let bits = PILLOW_BITS;
  // PyTorch takes as many bits as leave its largest weight within int16. In an enlargement, that
  // weight is the edge's.
  for (let index = 0; library === 'torch' && index < (scale < 1 ? 1 : to); index++) {
    for (const weight of shares.subarray(0, share(index)[1]))
      while (Math.trunc(0.5 + weight * 2 ** bits) >= 2 ** 15) bits--;
  }

  const [firsts, lengths] = [new Int32Array(count), new Int32Array(count)];
  const weights = new Int32Array(count * shares.length);
  for (let index = 0, next = 0; index < count; index++) {
    const [first, length] = share(start + index);
    firsts[index] = first;
    lengths[index] = length;
    for (let tap = 0; tap < length; tap++) {
      const weight = shares[tap] as number;
      weights[next++] = weight * (1 << bits) + (weight < 0 ? -0.5 : 0.5);
    }
  }
  return { firsts, lengths, weights, bits };
}

/** Pillow adds the step up, and the error of that sum decides where a centre falls on an edge. */
function nearestOfPillow({ from, to, start, count }: Axis): Int32Array {
  const step = from / to;
  const skipped = start > MAX_SUMMED ? start : 0;
  let centre = step * (skipped + 0.5);
  for (let index = skipped; index < start; index++) centre += step;
  return new Int32Array(count).map(() => {
    const source = Math.min(from - 1, centre);
    centre += step;
    return source;
  });
}

function nearestOfTorch({ from, to, start, count }: Axis): Int32Array {
  const step = Math.fround(from / to);
  return new Int32Array(count).map((_, index) =>
    Math.min(from - 1, Math.fround((start + index + 0.5) * step)),
  );
}

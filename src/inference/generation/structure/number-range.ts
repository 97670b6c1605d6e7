// XGrammar's own rules for a range let numbers outside it through, so a range is written as a pattern.

/** The most that a number in a range is written with. */
const DECIMALS = 9;

export interface Bounds {
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
}

/** A regular expression for the numbers within `bounds`, or undefined if there are none. */
export function rangePattern(bounds: Bounds, isInteger: boolean): string | undefined {
  const decimals = isInteger ? 0 : DECIMALS;
  const negated = (bound?: number): number | undefined => (bound === undefined ? bound : -bound);
  const low = lowest(bounds.minimum, bounds.exclusiveMinimum, decimals);
  const high = -lowest(negated(bounds.maximum), negated(bounds.exclusiveMaximum), decimals);
  if (low > high) return undefined;
  const positive = high < 0n ? [] : [unsigned(low > 0n ? low : 0n, high, decimals)];
  const negative = low < 0n ? [`-${unsigned(high < 0n ? -high : 1n, -low, decimals)}`] : [];
  return either([...positive, ...negative]);
}

/** The least number that is allowed, in units of the last decimal. */
function lowest(from = -Infinity, above = -Infinity, decimals: number): bigint {
  const bound = Math.max(from, above, Number.MIN_SAFE_INTEGER);
  const nearest = BigInt(
    Math.min(bound, 2 ** 60)
      .toFixed(decimals)
      .replace('.', ''),
  );
  // Beside a large bound, the next units are the same float as the bound.
  for (let step = 0n; ; step = step * 2n || 1n) {
    const value = Number(`${nearest + step}e-${decimals}`);
    if (value >= from && value > above) return nearest + step;
  }
}

function unsigned(low: bigint, high: bigint, decimals: number): string {
  const digitsOf = (units: bigint): string => String(units).padStart(decimals + 1, '0');
  const [first, last] = [digitsOf(low), digitsOf(high)];
  const lengths: string[] = [];
  for (let length = first.length; length <= last.length; length++) {
    const from = length === first.length ? first : '1'.padEnd(length, '0');
    const to = length === last.length ? last : '9'.repeat(length);
    lengths.push(between(from, to, length - decimals));
  }
  return either(lengths);
}

/** For two rows of digits of one length, of which `whole` come before the point. */
function between(low: string, high: string, whole: number): string {
  if (low === '') return '';
  const mayEnd = /^0+$/.test(low);
  if (mayEnd && /^9+$/.test(high)) {
    if (whole < 0) return `[0-9]{0,${low.length}}`;
    const fraction = low.length > whole ? `(\\.[0-9]{1,${low.length - whole}})?` : '';
    return `${whole > 0 ? `[0-9]{${whole}}` : ''}${fraction}`;
  }
  const [least, most] = [Number(low[0]), Number(high[0])];
  const [zeros, nines] = ['0'.repeat(low.length - 1), '9'.repeat(low.length - 1)];
  const then = (from: string, to: string): string => between(from, to, whole - 1);
  const digits =
    least === most
      ? `${least}${then(low.slice(1), high.slice(1))}`
      : either([
          `${least}${then(low.slice(1), nines)}`,
          ...(most - least > 1 ? [`[${least + 1}-${most - 1}]${then(zeros, nines)}`] : []),
          `${most}${then(zeros, high.slice(1))}`,
        ]);
  const written = whole === 0 ? `\\.${digits}` : digits;
  return whole <= 0 && mayEnd ? `(${written})?` : written;
}

const either = (patterns: string[]): string => `(${patterns.join('|')})`;

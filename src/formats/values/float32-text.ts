// Float32 values with the fewest digits that read back the same, as NumPy writes them. A tensor has
// many, and turning each into a string takes several times longer than writing its digits here.

import { floatText } from './number-text.js';
import { roundHalfEven } from '../tensor/round.js';

/** As in `-9999999000000000.0,`. */
const MAX_LENGTH = 20;
const [ZERO, POINT, MINUS, COMMA] = Buffer.from('0.-,') as unknown as [
  number,
  number,
  number,
  number,
];
/** The powers of ten that a double holds exactly. */
const POWERS = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

/** The values, separated by commas. */
export function float32Text(values: Float32Array): string {
  const text = Buffer.allocUnsafe(MAX_LENGTH * values.length);
  let at = 0;
  for (let index = 0; index < values.length; index++) {
    const value = values[index] as number;
    const size = Math.abs(value);
    if (index > 0) text[at++] = COMMA;
    const shift = shiftOf(size);
    if (shift === undefined || shift < 1 || size < 1e-4) {
      at += text.write(floatText(shortest(value, shift)), at, 'latin1');
    } else {
      if (value < 0) text[at++] = MINUS;
      at = writeDecimal(text, at, roundHalfEven(size * (POWERS[shift] as number)), shift);
    }
  }
  return text.toString('latin1', 0, at);
}

/** Writes `digits / 10 ** places` without trailing zeros, but for one after the point. Gives its end. */
function writeDecimal(text: Buffer, start: number, digits: number, places: number): number {
  let rest = digits | 0;
  let fraction = places;
  for (; fraction > 1 && rest % 10 === 0; fraction--) rest = (rest / 10) | 0;
  let length = fraction + 1;
  while (rest >= (POWERS[length] as number)) length++;
  const point = start + length - fraction;
  text[point] = POINT;
  for (let at = start + length; at >= start; at--) {
    if (at === point) continue;
    text[at] = ZERO + (rest % 10);
    rest = (rest / 10) | 0;
  }
  return start + length + 1;
}

/** How many decimal places it needs; negative for a large one. Undefined if no exact power reaches it. */
function shiftOf(size: number): number | undefined {
  if (!(size >= 1e-13 && size < 1e22)) return undefined;
  // Six digits always survive float32, so rounding to six also finds every shorter decimal.
  const first = 5 - Math.floor(Math.log10(size));
  for (let shift = first; shift <= first + 3; shift++)
    if (Math.fround(rounded(size, shift)) === size) return shift;
  return undefined;
}

function rounded(value: number, shift: number): number {
  const scale = POWERS[Math.abs(shift)] as number;
  return shift < 0 ? roundHalfEven(value / scale) * scale : roundHalfEven(value * scale) / scale;
}

function shortest(value: number, shift: number | undefined): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  if (shift !== undefined) return rounded(value, shift);
  for (let digits = 1; ; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
}

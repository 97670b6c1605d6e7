// Numbers as Python's json module writes them.

import { roundHalfEven } from './round.js';

/** Whether `String(value)` is already Python's text for it. */
export function isPlainNumber(value: number): boolean {
  const size = Math.abs(value);
  return (size >= 1e-4 && size <= Number.MAX_SAFE_INTEGER) || Object.is(value, 0);
}

/** JavaScript has one number type, so a whole number that is exact is written as an integer. */
export function numberText(value: number): string {
  return isPlainNumber(value) ? String(value) : floatText(value);
}

/** For a value known to be a float: a whole one keeps its `.0`. */
export function floatText(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  const size = Math.abs(value);
  if (size < 1e-4 || size >= 1e16) return value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

/** The powers of ten that a double holds exactly. */
const POWERS = Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

/** The decimal with the fewest digits that still reads back as this float32. */
export function shortestFloat32(value: number): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  const exponent = Math.floor(Math.log10(Math.abs(value)));
  // Six digits always survive float32, so rounding to six also finds every shorter decimal.
  // Scaling by an exact power is many times faster than toPrecision.
  for (let digits = 6; digits <= 9; digits++) {
    const shift = digits - 1 - exponent;
    const scale = POWERS[Math.abs(shift)];
    if (scale === undefined) break;
    const rounded =
      shift < 0 ? roundHalfEven(value / scale) * scale : roundHalfEven(value * scale) / scale;
    if (Math.fround(rounded) === value) return rounded;
  }
  for (let digits = 1; ; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return rounded;
  }
}

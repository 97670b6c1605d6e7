// Reads one key of an image processor's config.

import { isRecord } from '../../../formats/values/record.js';
import { square, type Size } from '../geometry.js';

/** A key whose value cannot be honoured. The processor is then read again, with that key's default. */
export class BadOption extends Error {
  constructor(
    readonly key: string,
    expected: string,
    /** Takes the place of the default, where that is the value at fault. */
    readonly replacement?: unknown,
  ) {
    super(expected);
  }
}

export const isPositive = (value: unknown): value is number =>
  Number.isFinite(value) && Number(value) > 0;
export const isLength = (value: unknown): value is number =>
  Number.isInteger(value) && Number(value) > 0;

export function positiveOf(options: Record<string, unknown>, key: string): number {
  const value = options[key];
  if (!isPositive(value)) throw new BadOption(key, 'a number above 0');
  return value;
}

/** A number, `[height, width]`, or both by name. */
export function sizeOf(options: Record<string, unknown>, key: string): Size {
  const value = options[key];
  if (isLength(value)) return square(value);
  const [height, width] = Array.isArray(value)
    ? (value as unknown[])
    : isRecord(value)
      ? [value.height, value.width]
      : [];
  if (isLength(height) && isLength(width)) return { width, height };
  throw new BadOption(key, 'a size in a form that this processor takes');
}

/** One number for all channels, or a list of them. */
export function statisticOf(options: Record<string, unknown>, key: string): number[] {
  const numbers = [options[key]].flat();
  const accepts = key.endsWith('std') ? isPositive : Number.isFinite;
  if (numbers.length > 0 && numbers.every(accepts)) return numbers as number[];
  throw new BadOption(key, 'a number for each channel');
}

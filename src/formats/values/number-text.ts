// Numbers as Python's json module writes them.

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

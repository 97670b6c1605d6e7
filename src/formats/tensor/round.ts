/** Rounds as Python and IEEE 754 do. `Math.round` sends every half upwards. */
export function roundHalfEven(value: number): number {
  const up = Math.round(value);
  return up - value === 0.5 ? 2 * Math.round(value / 2) : up;
}

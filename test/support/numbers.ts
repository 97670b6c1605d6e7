export function largestDifference(a, b) {
  return a.length === b.length
    ? Math.max(...a.map((value, index) => Math.abs(value - b[index])))
    : Infinity;
}

export function cosine(a, b) {
  return (
    a.reduce((sum, value, index) => sum + value * b[index], 0) / Math.hypot(...a) / Math.hypot(...b)
  );
}

/** An object's entries in the order of its JSON text, which `JSON.parse` loses for numeric keys. */
export function orderedScores(text) {
  return [...String(text).matchAll(/"([^"]+)": ([\d.e-]+)/g)].map(([, label, score]) => [
    label,
    Number(score),
  ]);
}

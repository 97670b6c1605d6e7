// Matches a label file's keys to a model's classes.

export interface Numbering {
  labels: Map<number, string>;
  /** What a person should be told. Each follows the file's name in a sentence. */
  remarks: string[];
}

const MAX_LISTED = 5;

/**
 * @param classes How many scores the model gives, or the name of that dimension if it varies.
 *   Undefined where classes may go without labels, as a detector's background does.
 */
export function numberLabels(
  mapping: Record<string, string>,
  classes: number | string | undefined,
): Numbering {
  const given = Object.entries(mapping);
  const isReversed =
    given.every(([key, label]) => indexIn(key) === undefined && indexIn(label) !== undefined) &&
    new Set(given.map(([, label]) => indexIn(label))).size === given.length;
  const labels = new Map<number, string>();
  const [strays, doubles]: [string[], string[]] = [[], []];
  for (const [key, label] of given) {
    const index = indexIn(isReversed ? label : key);
    if (index === undefined) strays.push(JSON.stringify(key));
    else if (labels.has(index)) doubles.push(JSON.stringify(key));
    else labels.set(index, isReversed ? key : label);
  }

  const remarks: string[] = [];
  if (strays.length > 0)
    remarks.push(`has keys that are not class numbers, and are ignored: ${listOf(strays)}`);
  if (doubles.length > 0)
    remarks.push(`has keys that repeat a class number, and are ignored: ${listOf(doubles)}`);
  if (classes === undefined) return { labels, remarks };

  // Without the model's count, the labels must at least run from 0 without a gap.
  const count = typeof classes === 'number' ? classes : labels.size;
  const all = Array.from({ length: count }, (_, index) => index);
  if (classes === labels.size && all.every((index) => labels.has(index + 1))) {
    remarks.push(
      `numbers its ${count} labels from 1, and the model numbers its ${count} classes from 0, so "1" is taken for class 0, and so on. If that is the order of training, number them from 0 to confirm it`,
    );
    return { labels: new Map([...labels].map(([key, label]) => [key - 1, label])), remarks };
  }

  const unnamed = all.filter((index) => !labels.has(index));
  const spare = typeof classes === 'number' ? [...labels.keys()].filter((key) => key >= count) : [];
  const faults = [
    unnamed.length > 0 && `classes with no label are answered by number: ${listOf(unnamed)}`,
    spare.length > 0 && `labels with no class are never used: ${listOf(spare)}`,
  ].filter(Boolean);
  if (faults.length > 0) {
    const own = typeof classes === 'number' ? `${count} class(es)` : 'classes';
    remarks.push(
      `has ${labels.size} label(s) for the model's ${own}, which count from 0, so a label may be on the wrong class; ${faults.join('; ')}`,
    );
  }
  return { labels, remarks };
}

/** A spreadsheet or a data frame may have written 7 as "07", " 7" or "7.0". */
function indexIn(text: string): number | undefined {
  return /^\s*\d+(\.0+)?\s*$/.test(text) ? Number(text) : undefined;
}

function listOf(items: readonly (string | number)[]): string {
  const more = items.length - MAX_LISTED;
  return items.slice(0, MAX_LISTED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

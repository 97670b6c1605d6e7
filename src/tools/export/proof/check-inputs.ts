// The first stage: whether the handler fed the graph what the pipeline fed the model.

import type { Evidence } from './evidence.js';
import type { Case } from './reference.js';
import { brief, largestGap, readStored, type Values, type Work } from './runs.js';

/** In levels of 255: how far two decoders of one JPEG may be apart, at most and on average. */
const [MAX_LEVELS, MEAN_LEVELS] = [3, 0.25];
const SHOWN_TOKENS = 6;

type Fed = Record<string, Values | undefined>;

export function checkInputs(
  { sample, calls }: Case,
  { runs, steps }: Work,
  evidence: Evidence,
): void {
  const theirs: Fed[] = calls
    .flatMap(({ fed = [] }) => fed)
    .map((fed) =>
      Object.fromEntries(Object.entries(fed).map(([k, file]) => [k, readStored(file)])),
    );
  const prompts = steps
    .filter(({ generated }) => generated.length === 0)
    .map(({ prompt }) => ({
      input_ids: { dims: [1, prompt.length], data: Float32Array.from(prompt) },
    }));
  const ours: Fed[] = [...runs.map(({ fed }) => fed), ...prompts];
  const [first] = theirs;
  if (!first || ours.length === 0) return;

  const stage = first.input_ids ? 'tokenizer' : 'pixels';
  const name = 'pixel_values' in first ? 'pixel_values' : (Object.keys(first)[0] ?? '');
  const [difference, fault] = first.input_ids
    ? [0, tokenFault(ours, theirs)]
    : pixelGap(
        (ours[0]?.[name] ?? Object.values(ours[0] ?? {})[0]) as Values,
        first[name] as Values,
      );
  evidence.measure(stage, difference);
  if (fault) evidence.fault(stage, sample.name, fault);
}

/** The worker sorts a request's texts by length, so they are matched in any order. */
function tokenFault(ours: Fed[], theirs: Fed[]): string | undefined {
  const names = ['input_ids', 'token_type_ids'].filter((name) => ours[0]?.[name]);
  for (const name of names) {
    const [own, right] = [ours, theirs].map((all) => all.flatMap((fed) => rowsOf(fed, name)));
    const lacking = (rows: number[][] = [], others: number[][] = []): number[][] => {
      const known = new Set(others.map(String));
      return rows.filter((row) => !known.has(String(row)));
    };
    const [[wrong = []], [missed]] = [lacking(own, right), lacking(right, own)];
    if (!missed && wrong.length === 0) continue;
    const wanted = missed ?? [];
    const at = [...wanted, NaN].findIndex((id, index) => id !== wrong[index]);
    const from = (row: number[]): string =>
      `[${row.slice(at, at + SHOWN_TOKENS).join(', ')}] of ${row.length}`;
    return `from position ${at}, the worker's ${name} are ${from(wrong)}, and Python's ${from(wanted)}`;
  }
  return undefined;
}

/** Without padding. A model that is given no token types takes them for zeros. */
function rowsOf(fed: Fed, name: string): number[][] {
  const [rows = 0, length = 0] = fed.input_ids?.dims ?? [];
  return Array.from({ length: rows }, (_, row) =>
    Array.from({ length }, (_, position) => row * length + position)
      .filter((at) => fed.attention_mask?.data[at] !== 0)
      .map((at) => fed[name]?.data[at] ?? 0),
  );
}

function pixelGap(ours: Values, theirs: Values): [difference: number, fault?: string] {
  if (String(ours.dims) !== String(theirs.dims)) {
    const [own, right] = [ours, theirs].map(({ dims }) => `[${dims.join(', ')}]`);
    return [0, `the worker's tensor has the shape ${own}, and Python's ${right}`];
  }
  let [low, high, total] = [Infinity, -Infinity, 0];
  theirs.data.forEach((value, at) => {
    [low, high] = [Math.min(low, value), Math.max(high, value)];
    total += Math.abs(value - (ours.data[at] as number));
  });
  const level = Math.max(high - low, 1e-2) / 255;
  const [largest, mean] = [largestGap(ours.data, theirs.data), total / theirs.data.length];
  if (largest <= MAX_LEVELS * level && mean <= MEAN_LEVELS * level) return [largest];
  const range = `${low.toPrecision(3)} to ${high.toPrecision(3)}`;
  return [
    largest,
    `values that run from ${range} differ by up to ${brief(largest)}, and by ${brief(mean)} on average`,
  ];
}

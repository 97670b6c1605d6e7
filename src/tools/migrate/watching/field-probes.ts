// Other values for the JSON fields that a handler asks for, whether or not a sample has them.

import { stringifyJson } from '../../../formats/values/json-write.js';
import { isRecord } from '../../../formats/values/record.js';
import { fieldOf } from '../../../sdk/handler/body.js';
import type { Sample } from '../../compare/samples.js';
import { stringsIn, withValue } from './json-paths.js';
import type { Observation, Path, Probe } from './observation.js';
import { probeOf } from './text-probes.js';

/** What clients give a generator or a pipeline. */
const OPTIONS = [
  { max_new_tokens: 5 },
  { repetition_penalty: 1.5 },
  { top_k: 2 },
  { do_sample: true },
];
/** Beyond any likely cap. Much further down a ranking, float32 has ties, which fall either way. */
const [MANY_TOKENS, MANY_CLASSES] = [5000, 101];

export function fieldProbes(
  sample: Sample,
  json: unknown,
  { path, usual }: Observation['fields'][number],
  constants: { words: readonly string[]; numbers: readonly number[] },
  generates: boolean,
): Probe[] {
  const [own, name] = [fieldOf(json, ...path), `"${path.join('.')}"`];
  const absent =
    own === undefined ? [] : [probeOf(sample, `no ${name}`, withValue(json, path, undefined))];
  const known = own ?? usual;
  if (isRecord(known) || Array.isArray(known)) return absent;
  const [first] = stringsIn(json);
  const text = first?.[1] ?? sample.body.toString();
  const valuesFor = (): unknown[] => {
    if (typeof known === 'boolean') return [!known];
    if (typeof own === 'string') return [];
    if (typeof known !== 'number') return [`${text} again`, 3, 0.5, true, ...constants.words];
    if (!Number.isInteger(known) || /temp|_p$|penalty|thresh/i.test(name))
      return [0.9 * known, String(0.9 * known), known / 4, known / 100, known + 1, 50];
    const many = generates ? MANY_TOKENS : MANY_CLASSES;
    const beyond = constants.numbers.filter((number) => number > known && number < MANY_TOKENS);
    return [known + 1, String(known + 1), 1, 2, ...beyond.map((number) => number + 1), many];
  };
  const asJson = json === undefined ? { ...sample, contentType: 'application/json' } : sample;
  const without = own === undefined && first && withValue(json, first[0], undefined);
  return [
    ...valuesFor().map((value, at) => ({
      ...probeOf(
        asJson,
        `${name} as ${stringifyJson(value).slice(0, 40)}`,
        withValue(json, path, value),
      ),
      isRun: at < 2,
    })),
    ...absent,
    ...(without
      ? [probeOf(sample, `its text moved to ${name}`, withValue(without, path, text))]
      : []),
  ];
}

/** For an object whose fields the handler passes on, whatever they are. */
export function spreadProbes(sample: Sample, json: unknown, path: Path): Probe[] {
  // The body itself has to keep its text.
  const kept = path.length === 0 && isRecord(json) ? json : {};
  return [{}, ...OPTIONS].map((option, at) => ({
    ...probeOf(
      sample,
      `${stringifyJson(option)} in "${path.join('.')}"`,
      withValue(json, path, { ...kept, ...option }),
    ),
    isRun: at < 3,
  }));
}

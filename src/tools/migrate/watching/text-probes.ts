// Requests that a user's samples seldom hold, made from one of those. A handler that tidies, cuts or
// looks into its text shows that only on such a request.

import { isRecord } from '../../../formats/values/record.js';
import { stringifyJson } from '../../../formats/values/json-write.js';
import type { Sample } from '../../compare/samples.js';
import { stringsIn, withValue } from './json-paths.js';
import type { Probe } from './observation.js';

const MESSY =
  "Don't MISS it!!! <b>Café</b> &amp; naïve_users: @sam #deal 12,345.6% (see https://example.com/a?b=1, or me@example.com) 日本語 🙂";
const FILLER = 'The ferry leaves at dawn, and it reaches the islands before noon. ';

/** A text with its variants, each under the words that describe it. */
function variantsOf(text: string, constants: readonly string[]): [string, string, boolean?][] {
  return [
    ['untidy text added', `${text} ${MESSY}`, true],
    ['spaces and line breaks added', ` \t${text.replace(' ', '   ')}\r\nOne MORE line.\n\n `, true],
    ['special tokens added', `${text} <|endoftext|> </s> [SEP] so , it 's`],
    ['its text twice', `${text} ${text}`],
    ['capitals added', `WHY ${text} OR NOT`],
    ['100 words added', `${text} ${FILLER.repeat(8)}`, true],
    ['1,200 words added', `${text} ${FILLER.repeat(100)}`],
    ['one short word', 'Hi'],
    ['one letter', 'a'],
    ['an empty text', ''],
    ['a blank text', '  '],
    ["its handler's own words added", `${text} ${constants.join(' ')}`],
    ...constants.map((word): [string, string] => [`the text ${JSON.stringify(word)}`, word]),
  ];
}

export function probeOf(sample: Sample, what: string, json: unknown): Probe {
  return { ...sample, name: `${sample.name} with ${what}`, body: Buffer.from(stringifyJson(json)) };
}

/** @param json The sample's body, if that is a JSON object or list. */
export function textProbes(sample: Sample, json: unknown, constants: readonly string[]): Probe[] {
  if (json === undefined) {
    return variantsOf(sample.body.toString(), constants).map(([what, text, isRun]) => ({
      ...sample,
      name: `${sample.name} with ${what}`,
      body: Buffer.from(text),
      isRun,
    }));
  }
  return stringsIn(json).flatMap(([path, own]) => [
    ...variantsOf(own, constants).map(([what, text, isRun]) => ({
      ...probeOf(sample, `${what} in "${path.join('.')}"`, withValue(json, path, text)),
      isRun,
    })),
    {
      ...probeOf(
        sample,
        `a list of texts in "${path.join('.')}"`,
        withValue(json, path, [own, 'Hi']),
      ),
      isRun: true,
      isSoft: true,
    },
  ]);
}

/** Other numbers in its lists, and more rows. */
export function numberProbes(sample: Sample, json: unknown): Probe[] {
  const changed = (value: unknown, change: (list: unknown[]) => unknown): unknown => {
    if (Array.isArray(value)) return change(value);
    if (!isRecord(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, changed(item, change)]),
    );
  };
  const times =
    (factor: number) =>
    (list: unknown[]): unknown =>
      list.map((item) =>
        typeof item === 'number' ? factor * (item + 1) : changed(item, times(factor)),
      );
  return [
    probeOf(sample, 'negative numbers', changed(json, times(-3))),
    probeOf(sample, 'large numbers', changed(json, times(1000))),
    probeOf(
      sample,
      'its list twice',
      changed(json, (list) => [...list, ...list.toReversed()]),
    ),
  ];
}

/** The same content, as other clients would send it. */
export function formProbes(sample: Sample, json: unknown): Probe[] {
  const sent = (what: string, contentType: string, body = sample.body): Probe => ({
    name: `${sample.name} ${what}`,
    contentType,
    body,
  });
  const text = json === undefined ? sample.body.toString() : stringsIn(json)[0]?.[1];
  const bare = (value: string): Probe[] => [
    sent('as a JSON string', 'application/json', Buffer.from(JSON.stringify(value))),
    ...['', 'text/plain'].flatMap((type) =>
      json === undefined
        ? []
        : sent(`as bare ${type ? 'text' : 'bytes'}`, type, Buffer.from(value)),
    ),
  ];
  return [
    sent('with no content type', ''),
    sent('as text/plain', 'text/plain'),
    sent('as application/json', 'application/json'),
    ...(text === undefined ? [] : bare(text)),
    sent('as an empty object', 'application/json', Buffer.from('{}')),
  ];
}

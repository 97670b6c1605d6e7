// The texts that every text task is proved on.

import type { Closer, Proof, ProofSample, ProvedModel } from './proof.js';

/** Beyond this, an over-long text takes minutes and gigabytes. */
const LONGEST_TRIED = 1024;
const LOWERED_LIMIT = 128;

const SENTENCES = [
  'The ferry leaves at dawn, and reaches the islands before the shops close.',
  'Maria Okafor, who keeps the lighthouse, was delighted to see it.',
  'Nobody in Bergen had expected such a mild and generous spring.',
  'Seven crates of apples went to the school, and two to the doctor.',
  'By noon the harbour was loud with gulls, engines and gossip.',
];
const BAD_END =
  'In the end it was a dreadful, boring waste of a day, and Peter went home to Leeds.';

/** At least this many words. No two stretches are alike, and its end is unlike its start. */
export function story(words: number): string {
  const days = Array.from(
    { length: Math.ceil(words / 14) },
    (_, day) => `${SENTENCES[day % SENTENCES.length]} That was day ${day + 1}.`,
  );
  return [...days, BAD_END].join(' ');
}

/** A word is one token or more. */
export function overLong({ maxLength }: ProvedModel): string {
  return story(maxLength > LONGEST_TRIED ? 2 * LOWERED_LIMIT : maxLength + 16);
}

/** These fit any but a tiny model. */
export function fittingTexts(model: ProvedModel): Record<string, string> {
  return {
    'a short text': 'A joy.',
    capitals: 'NASA sent Ada LOVELACE to New York. iPhone? McDonald’s!',
    accents: 'Zoë’s café in São Paulo serves crème brûlée to Ångström, naïve or not.',
    'other scripts': 'Москва, 東京 and القاهرة 🙂 are far from Αθήνα, ２０２４.',
    'spaces and marks': ` Well ,  it isn't\t"free" : $3.50 - or\nso... `,
    'its own words': model.ownWords,
    'a paragraph': story(40),
  };
}

export function textsFor(model: ProvedModel): Record<string, string> {
  return { ...fittingTexts(model), 'an over-long text': overLong(model) };
}

export const asSamples = (texts: Record<string, string>): ProofSample[] =>
  Object.entries(texts).map(([name, text]) => ({ name, text }));

export function withLowerLimit(_results: unknown, { maxLength }: ProvedModel): Closer | undefined {
  if (maxLength <= LONGEST_TRIED) return undefined;
  const since = `no sample was longer than the model's ${maxLength} tokens`;
  return { handler: { maxLength: LOWERED_LIMIT }, since };
}

export const anyText: Proof = { samples: (model) => asSamples(textsFor(model)) };

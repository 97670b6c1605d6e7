import { readFixture } from './files.js';

export const SAVED = {
  5: readFixture('sentences/version-5.json'),
  6: readFixture('sentences/version-6.json'),
};
export const { texts: TEXTS } = SAVED[5];
export const savedCase = (version, name) => SAVED[version].cases.find((one) => one.name === name);

/** A recorded model's files, to lay over the fixture `sentence`. `changes` replaces some, or drops them with undefined. */
export function sentenceFiles({ files }, changes = {}) {
  const bytesOf = (name, content) => {
    if (typeof content === 'string') return Buffer.from(content, 'base64');
    const usual = name === 'tokenizer.json' && readFixture('models/sentence/tokenizer.json');
    return Buffer.from(JSON.stringify(usual ? { ...usual, ...content } : content));
  };
  return Object.fromEntries(
    Object.entries({ ...files, ...changes })
      .filter(([, content]) => content !== undefined)
      .map(([name, content]) => [name, bytesOf(name, content)]),
  );
}

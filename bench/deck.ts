// Prompts that no contender has seen. Each of them keeps the prefixes that it has read.

import { corpus, SEED } from './setup.js';
import { randomFrom, sentencesOf } from './texts.js';

/** Deals texts in a seeded order, and never the same one twice. */
export class Deck {
  readonly random = randomFrom(SEED);
  private readonly texts: string[];
  private dealt = 0;

  constructor(texts = sentencesOf(corpus.paragraphs).filter(isOrdinary)) {
    this.texts = [...new Set(texts)]
      .map((text) => ({ text, place: this.random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ text }) => text);
  }

  /** When all have been dealt, they come again behind a number. */
  next(): string {
    const pass = Math.floor(this.dealt / this.texts.length);
    const text = this.texts[this.dealt++ % this.texts.length] ?? '';
    return pass === 0 ? text : `# ${pass}\n${text}`;
  }

  /** The next text, and then any others, up to this many words. */
  passage(length: number): string {
    const words = this.next().split(' ');
    while (words.length < length)
      words.push(...(this.texts[Math.floor(this.random() * this.texts.length)] ?? '').split(' '));
    return words.slice(0, length).join(' ');
  }
}

function isOrdinary(sentence: string): boolean {
  const { length } = sentence.split(' ');
  return length >= 6 && length <= 40;
}

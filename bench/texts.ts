import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const SQUAD = '../shared/data/squad/xquad-en-first-half.json';
const PYTHON_MANUAL =
  'import json, pydoc_data.topics as t; print(json.dumps(list(t.topics.values())))';

export interface Corpus {
  source: string;
  paragraphs: string[];
  /** Each with the index of the paragraph that it asks about. Only a SQuAD file has them. */
  questions: { text: string; paragraph: number; answers: string[] }[];
}

/** The paragraphs of a SQuAD file. Without one, the prose of the manual that ships with Python. */
export function readCorpus(squadFile: string | undefined, python: string): Corpus {
  if (squadFile ?? existsSync(SQUAD)) {
    const source = squadFile ?? SQUAD;
    const { data } = JSON.parse(readFileSync(source, 'utf8')) as {
      data: {
        paragraphs: { context: string; qas: { question: string; answers: { text: string }[] }[] }[];
      }[];
    };
    const all = data.flatMap((article) => article.paragraphs);
    return {
      source,
      paragraphs: all.map(({ context }) => context),
      questions: all.flatMap(({ qas }, paragraph) =>
        qas.map(({ question, answers }) => ({
          text: question,
          paragraph,
          answers: answers.map(({ text }) => text),
        })),
      ),
    };
  }
  const topics = JSON.parse(
    execFileSync(python, ['-c', PYTHON_MANUAL], { encoding: 'utf8' }),
  ) as string[];
  const paragraphs = topics
    .flatMap((topic) => topic.split('\n\n'))
    .filter((text) => /^[A-Z][a-z]/.test(text) && text.length > 400)
    .map((text) => text.replace(/\s+/g, ' '));
  return {
    source: "Python's language reference",
    paragraphs: [...new Set(paragraphs)],
    questions: [],
  };
}

/** Batches in seeded random order, in which one text in ten is a paragraph and the rest are sentences. */
export function makeBatches(
  { paragraphs }: Corpus,
  count: number,
  size: number,
  seed: number,
): string[][] {
  const random = randomFrom(seed);
  const sentences = sentencesOf(paragraphs);
  const texts = Array.from({ length: count * size }, (_, index) => {
    const pool = index % 10 === 0 ? paragraphs : sentences;
    return { text: pool[Math.floor(random() * pool.length)] ?? '', place: random() };
  }).sort((a, b) => a.place - b.place);
  return Array.from({ length: count }, (_, batch) =>
    texts.slice(batch * size, (batch + 1) * size).map(({ text }) => text),
  );
}

export function sentencesOf(paragraphs: string[]): string[] {
  const segmenter = new Intl.Segmenter('en', { granularity: 'sentence' });
  return paragraphs.flatMap((text) =>
    Array.from(segmenter.segment(text), ({ segment }) => segment.trim()),
  );
}

/** Park and Miller's generator. */
export function randomFrom(seed: number): () => number {
  let state = seed;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

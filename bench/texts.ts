import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const SQUAD = '../shared/data/squad/xquad-en-first-half.json';
const PYTHON_MANUAL =
  'import json, pydoc_data.topics as t; print(json.dumps(list(t.topics.values())))';

export interface Corpus {
  source: string;
  paragraphs: string[];
}

/** The paragraphs of a SQuAD file. Without one, the prose of the manual that ships with Python. */
export function readCorpus(squadFile: string | undefined, python: string): Corpus {
  if (squadFile ?? existsSync(SQUAD)) {
    const source = squadFile ?? SQUAD;
    const { data } = JSON.parse(readFileSync(source, 'utf8')) as {
      data: { paragraphs: { context: string }[] }[];
    };
    return {
      source,
      paragraphs: data.flatMap((article) => article.paragraphs.map(({ context }) => context)),
    };
  }
  const topics = JSON.parse(
    execFileSync(python, ['-c', PYTHON_MANUAL], { encoding: 'utf8' }),
  ) as string[];
  const paragraphs = topics
    .flatMap((topic) => topic.split('\n\n'))
    .filter((text) => /^[A-Z][a-z]/.test(text) && text.length > 400)
    .map((text) => text.replace(/\s+/g, ' '));
  return { source: "Python's language reference", paragraphs: [...new Set(paragraphs)] };
}

/** Batches in seeded random order, in which one text in ten is a paragraph and the rest are sentences. */
export function makeBatches(
  { paragraphs }: Corpus,
  count: number,
  size: number,
  seed: number,
): string[][] {
  const random = randomFrom(seed);
  const segmenter = new Intl.Segmenter('en', { granularity: 'sentence' });
  const sentences = paragraphs.flatMap((text) =>
    Array.from(segmenter.segment(text), ({ segment }) => segment.trim()),
  );
  const texts = Array.from({ length: count * size }, (_, index) => {
    const pool = index % 10 === 0 ? paragraphs : sentences;
    return { text: pool[Math.floor(random() * pool.length)] ?? '', place: random() };
  }).sort((a, b) => a.place - b.place);
  return Array.from({ length: count }, (_, batch) =>
    texts.slice(batch * size, (batch + 1) * size).map(({ text }) => text),
  );
}

/** Park and Miller's generator. */
function randomFrom(seed: number): () => number {
  let state = seed;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

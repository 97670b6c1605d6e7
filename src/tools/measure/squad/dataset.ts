// SQuAD's file: {"version", "data": [{"paragraphs": [{"context", "qas": [{"id", "question", "answers"}]}]}]}

import { readJsonFile } from '../../../formats/values/json-file.js';
import { isRecord } from '../../../formats/values/record.js';

export interface Question {
  id: string;
  question: string;
  context: string;
  /** The right answers: empty if there is none, and undefined if the file does not say. */
  truths: string[] | undefined;
}

export interface Dataset {
  questions: Question[];
  /** SQuAD 2, where "no answer" is an answer. */
  isVersion2: boolean;
}

/** A value of the file, and the way to it, which its errors name. */
class Place {
  constructor(
    readonly value: unknown,
    readonly path: string,
  ) {}

  get isAbsent(): boolean {
    return this.value === undefined || this.value === null;
  }

  field(name: string): Place {
    if (!isRecord(this.value)) throw this.mustBe('an object');
    return new Place(this.value[name], this.path ? `${this.path}.${name}` : name);
  }

  items(): Place[] {
    if (!Array.isArray(this.value)) throw this.mustBe('a list');
    return this.value.map((item, index) => new Place(item, `${this.path}[${index}]`));
  }

  text(): string {
    if (typeof this.value !== 'string') throw this.mustBe('text');
    return this.value;
  }

  isTrue(): boolean {
    if (!this.isAbsent && typeof this.value !== 'boolean') throw this.mustBe('true or false');
    return this.value === true;
  }

  private mustBe(expected: string): Error {
    const found =
      this.value === undefined ? 'is missing' : `is ${JSON.stringify(this.value).slice(0, 40)}`;
    return new Error(`${this.path || 'the top level'} must be ${expected}, and ${found}`);
  }
}

/** @param asVersion2 Whatever the file says of itself. */
export function readDataset(path: string, asVersion2 = false): Dataset {
  const json = readJsonFile(path);
  if (json === undefined) throw new Error(`The file ${path} does not exist`);
  try {
    return datasetOf(new Place(json, ''), asVersion2);
  } catch (cause) {
    throw new Error(`Cannot read ${path} as SQuAD: ${(cause as Error).message}`, { cause });
  }
}

function datasetOf(file: Place, asVersion2: boolean): Dataset {
  const entries = file
    .field('data')
    .items()
    .flatMap((article) => article.field('paragraphs').items())
    .flatMap((paragraph) => {
      const context = paragraph.field('context').text();
      return paragraph
        .field('qas')
        .items()
        .map((entry) => ({ entry, context }));
    });
  if (entries.length === 0) throw new Error('it has no questions');
  const isVersion2 =
    asVersion2 ||
    /^v?2(\.|$)/i.test(String(file.field('version').value)) ||
    entries.some(({ entry }) => entry.field('is_impossible').isTrue());

  const places = new Map<string, string>();
  const questions = entries.map(({ entry, context }) => {
    // Annotation tools number their questions.
    const given = entry.field('id');
    const id = Number.isSafeInteger(given.value) ? String(given.value) : given.text();
    if (places.has(id))
      throw new Error(
        `${places.get(id)} and ${entry.path} have the same id, ${JSON.stringify(id)}`,
      );
    places.set(id, entry.path);
    const question = entry.field('question').text();
    return { id, question, context, truths: truthsOf(entry, isVersion2) };
  });
  return { questions, isVersion2 };
}

function truthsOf(entry: Place, isVersion2: boolean): string[] | undefined {
  const answers = entry.field('answers');
  if (answers.isAbsent) return entry.field('is_impossible').isTrue() ? [] : undefined;
  // As in the official scorer, the list decides, and not is_impossible.
  const truths = answers.items().map((answer) => answer.field('text').text());
  return truths.length > 0 || isVersion2 ? truths : undefined;
}

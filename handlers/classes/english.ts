// How TorchServe's TextHandler tidies English, and splits it into words.

/** Each ending, what it stands for, and the words that may take it. */
const ENDINGS = [
  [
    "n't",
    'not',
    'are could did does do had has have is may might must need ought should was were would',
  ],
  ["'ve", 'have', 'could i might must should so they to we what when where who why will would you'],
  ["'d", 'would', 'he i it she that there they we you'],
  ["'d", 'did', 'how where'],
  ["'ll", 'will', 'he how i it she they we what who you'],
  ["'s", 'is', 'he how it she that there what when where who why'],
  ["'re", 'are', 'they we what you'],
] as const;

const CONTRACTIONS = new Map<string, string>([
  ...ENDINGS.flatMap(([ending, meaning, words]) =>
    words.split(' ').map((word) => [word + ending, `${word} ${meaning}`] as const),
  ),
  ...Object.entries({
    "ain't": 'is not',
    "can't": 'cannot',
    "'cause": 'because',
    "i'm": 'i am',
    "let's": 'let us',
    "ma'am": 'madam',
    "o'clock": 'of the clock',
    "shan't": 'shall not',
    "sha'n't": 'shall not',
    "so's": 'so as',
    "won't": 'will not',
    "y'all": 'you all',
  }),
]);
const CONTRACTION = new RegExp([...CONTRACTIONS.keys()].join('|'), 'gi');

/** As in Python, the first character stays whatever it is, so "ain't" gives "as not". */
export function expandContractions(text: string): string {
  return text
    .replace(
      CONTRACTION,
      (found) => found.charAt(0) + CONTRACTIONS.get(found.toLowerCase())?.slice(1),
    )
    .replaceAll("'", '');
}

export function removeHtmlTags(text: string): string {
  // A line with many a "<" and no ">" would otherwise be searched to its end from each.
  const entity = '&(?:[a-z0-9]+|#\\d{1,6}|#x[0-9a-f]{1,6});';
  const withoutEntities = (part: string): string => part.replace(new RegExp(entity, 'g'), '');
  return text.replace(new RegExp(`<[^>\\n]*(>?)|${entity}`, 'g'), (found, end?: string) =>
    end === '' ? withoutEntities(found) : '',
  );
}

export function removeAccentedCharacters(text: string): string {
  return text.normalize('NFKD').replace(/\P{ASCII}/gu, '');
}

export function removePunctuation(text: string): string {
  return text.replace(/[!-/:-@[-`{-~]/g, '');
}

/** torchtext's `basic_english`. */
export function wordsOf(text: string): string[] {
  return text
    .toLowerCase()
    .replaceAll('"', '')
    .replace(/<br \/>|[;:]/g, ' ')
    .replace(/['.,()!?]/g, ' $& ')
    .split(/\s+/)
    .filter(Boolean);
}

/** The words, then each two neighbours, and so on up to `longest`. */
export function ngramsOf(words: readonly string[], longest: number): string[] {
  return Array.from({ length: longest }, (_, more) =>
    words.slice(more).map((_word, start) => words.slice(start, start + more + 1).join(' ')),
  ).flat();
}

// The ways of looking at a model's outputs: as one row of scores, as the scores at a mask, as an
// embedding, or as generated text. Each has the grammar of the answers that are made of it.

import type { Tensor } from '../../../formats/tensor/tensor.js';
import type { Tensors } from '../../../inference/onnx/model.js';
import { literalOf, memberOf } from './code.js';
import type { Grammar, List } from './solve.js';

export interface View {
  /** Each name with its value, in order. */
  names: [string, string][];
  /** A statement that refuses a request which this view cannot answer. It follows the names that it needs. */
  guard?: string;
  grammar: Grammar;
  /** The answer is a list, with an item for each of these. */
  each?: { name: string; of: string; names: [string, string][] };
}

const MOST_NAMED_CLASSES = 8;

/** An object whose values hold no object or text gets a line for each field. */
const onLines = (object: string): string =>
  /^\{[^{'`]*\}$/.test(object)
    ? `{\n  ${object.slice(2, -2).replace(/, (?=\w+: )/g, ',\n  ')},\n}`
    : object;

const mapped = (list: string, parameters: string, item: string): string => {
  const isLong = list.length + parameters.length + item.length > 70;
  const body = item.startsWith('{') ? `(${isLong ? onLines(item) : item})` : item;
  return item.includes('await ')
    ? `await Promise.all(${list}.map(async (${parameters}) => ${body}))`
    : `${list}.map((${parameters}) => ${body})`;
};

function scoresGrammar(
  count: number,
  namesOf: (index: string) => string[],
  others: string[],
  counts: string[] = [],
): Grammar {
  const numbersOf = (index: string): string[] => [
    `probabilities[${index}]`,
    `scores[${index}]`,
    `1 / (1 + Math.exp(-scores[${index}]))`,
    `Math.exp(scores[${index}])`,
    `Math.log(probabilities[${index}])`,
  ];
  const of = (index: string): string[] => [index, ...namesOf(index), ...numbersOf(index)];
  const item = {
    leaves: [...of('index'), 'unit[index]', ...others],
    index: { name: 'index', count },
  };
  const named = count <= MOST_NAMED_CLASSES ? [...Array(count).keys()].map(String) : [];
  const best = (length: number | string): List => ({
    items: `topK(scores, ${length}).map(({ index }) => index)`,
    name: 'index',
    grammar: item,
    mapping: (code) => mapped(`topK(scores, ${length})`, '{ index }', code),
  });
  const all: List = {
    items: '[...scores.keys()]',
    name: 'index',
    grammar: item,
    mapping: (code) => mapped('[...scores.keys()]', 'index', code),
  };
  const vectors = ['scores', 'probabilities', 'unit'].map((name) => `Array.from(${name})`);
  return {
    leaves: [...(count > 1 ? of('best') : []), ...vectors, ...named.flatMap(numbersOf), ...others],
    index: count > 1 ? { name: 'best', count } : undefined,
    lists: (length, isFixed) =>
      isFixed ? [best(length), ...(length === count ? [all] : [])] : [...counts, length].map(best),
  };
}

const withScores = (scores: string): [string, string][] => [
  ['scores', scores],
  ['probabilities', 'softmax(scores)'],
  ['unit', 'normalize(scores)'],
  ['best', 'topK(scores, 1)[0].index'],
];

const labelsOf = (index: string): string[] => [`String(${index})`, `labelOf(${index})`];

/**
 * @param echoes What an answer may repeat of its request.
 * @param counts How a request may say how many classes it wants.
 */
export function viewsOf(
  outputs: Tensors,
  feeds: Tensors,
  hasTokenizer: boolean,
  echoes: string[],
  counts: string[] = [],
): View[] {
  const raw = Object.keys(outputs).flatMap((name) => {
    const own = memberOf('outputs', name);
    return [`unstack(${own})[0]`, own];
  });
  const others = [...echoes, ...raw];
  const views = Object.entries(outputs).flatMap(([name, tensor]): View[] => {
    const hasTokens = tensor.dims.length === 3 && tensor.dims[1] === feeds.input_ids?.dims[1];
    if (hasTokens)
      return tokenViews(name, tensor, 'attention_mask' in feeds, hasTokenizer, others, counts);
    const { length } = tensor.data;
    const isClass = length === 1 && !tensor.type.startsWith('float');
    const own = [...(isClass ? labelsOf('scores[0]') : []), ...others];
    const whole: View = {
      names: withScores(`floatsOf(outputs, ${literalOf(name)})`),
      grammar: scoresGrammar(length, labelsOf, own, counts),
    };
    const byRow: View = {
      names: [['rows', `unstack(${memberOf('outputs', name)})`]],
      grammar: scoresGrammar(tensor.dims[1] ?? 0, labelsOf, []),
      each: { name: 'row', of: 'rows', names: withScores('toFloat32(row)') },
    };
    return [
      ...(length > 0 && tensor.dims.includes(length) ? [whole] : []),
      ...(tensor.dims.length === 2 ? [byRow] : []),
    ];
  });
  return [...views, { names: [], grammar: { leaves: others } }];
}

function tokenViews(
  name: string,
  { dims }: Tensor,
  hasMask: boolean,
  hasTokenizer: boolean,
  others: string[],
  counts: string[],
): View[] {
  const width = dims[2] ?? 0;
  const states: [string, string] = ['states', `unstack(${memberOf('outputs', name)})[0]`];
  const count = hasMask
    ? "floatsOf(feeds, 'attention_mask').filter(Boolean).length"
    : 'states.dims[0]';
  const pooled = ['mean', 'cls', 'max', 'last'].map((mode): View => ({
    names: [states, ['tokens', count], ...withScores(`pool(states, tokens, '${mode}')`)],
    grammar: scoresGrammar(width, () => [], others),
  }));
  if (!hasTokenizer) return pooled;

  const masks: [string, string][] = [
    states,
    ['ids', "Array.from(floatsOf(feeds, 'input_ids'))"],
    ['masks', '[...ids.keys()].filter((at) => ids[at] === tokenizer.facts.maskId)'],
  ];
  const wordsOf = (index: string): string[] => {
    const decoded = `await tokenizer.decode([${index}], { skipSpecial: false })`;
    const words = [
      `tokenizer.tokenOf(${index})`,
      decoded,
      `(${decoded}).trim()`,
      `await tokenizer.decode([${index}])`,
    ];
    const texts = others.filter((code) => code.startsWith('asText')).slice(0, 1);
    const mask = 'tokenizer.tokenOf(ids[position])';
    return [
      ...words,
      `await tokenizer.decode(ids.with(position, ${index}))`,
      ...texts.flatMap((text) =>
        ['replace', 'replaceAll'].map(
          (how) => `${text}.${how}(${mask}, () => tokenizer.tokenOf(${index}))`,
        ),
      ),
    ];
  };
  const grammar = scoresGrammar(width, wordsOf, ['position', ...others], counts);
  const atMask = withScores('toFloat32(unstack(states)[position])');
  const needs = (test: string, what: string): string =>
    `if (${test}) invalidInput('the text must have ${what}');`;
  const one = (position: string, guard: string): View => ({
    names: [...masks, ['position', position], ...atMask],
    guard,
    grammar,
  });
  return [
    one('masks[0]', needs('masks.length === 0', 'a mask token')),
    { names: masks, grammar, each: { name: 'position', of: 'masks', names: atMask } },
    one('masks[0]', needs('masks.length !== 1', 'one mask token')),
    ...pooled,
  ];
}

/**
 * @param truncate The most tokens of a prompt that are read.
 * @param marks Words at which the text may be cut.
 */
export function generatedViews(
  isCausal: boolean,
  truncate: unknown,
  echoes: string[],
  marks: string[],
): View[] {
  const tokens = '(await tokenizer.encode(prompt)).ids.length';
  const start: [string, string] = [
    'start',
    truncate ? `Math.min(${tokens}, ${literalOf(truncate)})` : tokens,
  ];
  const options = ['', ', { skipSpecial: false }', ', { cleanUp: true }', ', { cleanUp: false }'];
  const cuts = (text: string): string[] => [
    text,
    `${text}.slice(prompt.length)`,
    `${text}.slice(read.length)`,
    `prompt + ${text}.slice(read.length)`,
    `${text}.replaceAll(prompt, '')`,
  ];
  const splits = marks.map((mark) => `.split(${literalOf(mark)})`);
  const starts = ['', ...splits.map((split) => `${split}.slice(-1)[0]`)];
  const ends = [
    '',
    ...splits.map((split) => `${split}[0]`),
    ...(splits.length > 1 ? [`${splits.join('[0]')}[0]`] : []),
  ];
  const operandOf = (cut: string): string => (cut.startsWith('prompt + ') ? `(${cut})` : cut);
  const marked = (cut: string): string[] =>
    starts.flatMap((from) => ends.map((to) => (from + to ? operandOf(cut) + from + to : cut)));
  const leavesOf = (text: string): string[] =>
    (isCausal ? cuts(text) : [text]).flatMap(marked).flatMap((cut) => {
      const operand = operandOf(cut);
      return [
        cut,
        `${operand}.trim()`,
        `${operand}.split('\\n')[0].trim()`,
        `${operand}.trim().split('\\n')[0]`,
      ];
    });
  return (isCausal ? ['ids', 'ids.slice(start)'] : ['ids']).flatMap((ids) =>
    options.map((option): View => {
      const others = ['prompt', ...echoes];
      const list: List = {
        items: 'texts',
        name: 'text',
        grammar: { leaves: [...leavesOf('text'), ...others] },
        mapping: (code) => (code === 'text' ? 'texts' : mapped('texts', 'text', code)),
      };
      const counts = ['sequences[0].length', 'sequences[0].length - start', 'start'];
      return {
        names: [
          start,
          ['read', `await tokenizer.decode(sequences[0].slice(0, start)${option})`],
          ['texts', `await Promise.all(sequences.map((ids) => tokenizer.decode(${ids}${option})))`],
        ],
        grammar: {
          leaves: [...leavesOf('texts[0]'), 'texts', ...others, ...counts],
          lists: () => [list],
        },
      };
    }),
  );
}

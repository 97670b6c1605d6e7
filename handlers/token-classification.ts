// A text in, its entities and their places out.

import { expects, type Tensor } from 'torchserve-node';
import { loadLabels, softmax, toFloat32, topK, unstack } from 'torchserve-node/onnx';
import {
  defineEncoder,
  slicerOf,
  textOf,
  type EncoderRequest,
  type Tokenizer,
  type Tokens,
} from 'torchserve-node/text';

const STRATEGIES = ['none', 'simple', 'first', 'average', 'max'] as const;
type Strategy = (typeof STRATEGIES)[number];

/** A token, or a word of several. */
interface Piece {
  word: string;
  scores: Float64Array;
  start: number;
  end: number;
  continuesWord: boolean;
}

interface Entity {
  entity: string;
  score: number;
  word: string;
  start: number;
  end: number;
}

export const handle = defineEncoder<
  { aggregation_strategy: Strategy; ignore_labels: string | string[] },
  Float64Array[]
>({
  keepsLineEnds: true,
  parameters: { aggregation_strategy: expects.oneOf(...STRATEGIES), ignore_labels: expects.texts },

  initialize(model, tokenizer, context) {
    const labelOf = loadLabels(context.modelDir, model.outputs[0]);
    const { name: output = '', dims = [] } = model.outputs[0] ?? {};
    // A graph need not declare its shapes.
    if (![0, 3].includes(dims.length) || /hidden_state|embeddings/.test(output))
      throw new Error(
        `A token classifier gives scores of [batch, tokens, labels], and this one gives "${output}" of [${dims.join(', ')}]`,
      );
    const classify = ({ scores, word, start, end }: Piece): Entity => {
      const [{ index, score } = { index: 0, score: 0 }] = topK(scores, 1);
      return { entity: labelOf(index), score: Math.fround(score), word, start, end };
    };

    return {
      outputNames: [output],
      sample: 'Hello, world.',
      async task(
        input,
        { aggregation_strategy: strategy = 'none', ignore_labels: ignored = 'O' },
        request: EncoderRequest,
      ) {
        const text = textOf(input);
        const tokens = await request.tokenizer.tokenize(text);
        const encoding = tokenizer.assemble(tokens.ids);
        const [{ start: first, length } = { start: 0, length: 0 }] = encoding.parts;
        const places = placesOf(text, tokens, length, tokenizer);
        const unwanted = request.once(ignored, () => new Set([ignored].flat()));
        const isWanted = (label: string): boolean => !unwanted.has(label);
        return {
          encodings: [encoding],
          reduce: (outputs) =>
            unstack(outputs[output] as Tensor)
              .slice(first, first + length)
              .map((row) => softmax(toFloat32(row))),
          answer([scores = []]) {
            const pieces = places.map((place, at) => ({
              ...place,
              scores: scores[at] as Float64Array,
            }));
            if (strategy === 'none') {
              const entities = pieces.map(classify).map(({ entity, score, ...place }, at) => ({
                entity,
                score,
                index: first + at,
                ...place,
              }));
              return entities.filter(({ entity }) => isWanted(entity));
            }
            const words =
              strategy === 'simple'
                ? pieces
                : runsOf(pieces, (piece) => piece.continuesWord).map((run) =>
                    wordOf(run, strategy, tokenizer),
                  );
            return runsOf(words.map(classify), continuesEntity)
              .map((run) => groupOf(run, tokenizer))
              .filter((group) => isWanted(group.entity_group));
          },
        };
      },
    };
  },
});

/** Of the `count` tokens that the model reads. */
function placesOf(
  text: string,
  tokens: Tokens,
  count: number,
  tokenizer: Tokenizer,
): Omit<Piece, 'scores'>[] {
  const [slice, offsets] = [slicerOf(text), tokens.offsets()];
  const skipped = tokenizer.facts.truncatesLeft ? tokens.ids.length - count : 0;
  return Array.from({ length: count }, (_, at) => {
    const [id = 0, [start, end] = [0, 0]] = [tokens.ids[skipped + at], offsets[skipped + at]];
    if (id === tokenizer.facts.unknownId)
      return { word: slice(start, end), start, end, continuesWord: false };
    const word = tokenizer.tokenOf(id);
    // A marked token is longer than its text. Without marks, a word goes on where there is no space.
    const continuesWord = tokenizer.facts.marksSubwords
      ? [...word].length !== end - start
      : start > 0 && !slice(start - 1, start + 1).includes(' ');
    return { word, start, end, continuesWord };
  });
}

type Run<Item> = [Item, ...Item[]];

function runsOf<Item>(
  items: Item[],
  continues: (item: Item, previous: Item) => boolean,
): Run<Item>[] {
  const runs: Run<Item>[] = [];
  items.forEach((item, at) => {
    const previous = items[at - 1];
    if (previous && continues(item, previous)) runs.at(-1)?.push(item);
    else runs.push([item]);
  });
  return runs;
}

function spanOf(
  run: Run<Piece | Entity>,
  tokenizer: Tokenizer,
): { word: string; start: number; end: number } {
  return {
    word: tokenizer.join(run.map(({ word }) => word)),
    start: run[0].start,
    end: run.at(-1)?.end ?? 0,
  };
}

function wordOf(run: Run<Piece>, strategy: Strategy, tokenizer: Tokenizer): Piece {
  const peak = ({ scores }: Piece): number => Math.max(...scores);
  const surest = run.reduce((best, piece) => (peak(piece) > peak(best) ? piece : best));
  const average = run[0].scores.map((_, label) =>
    mean(run.map(({ scores }) => scores[label] ?? 0)),
  );
  const scores = strategy === 'average' ? average : (strategy === 'max' ? surest : run[0]).scores;
  return { ...spanOf(run, tokenizer), scores, continuesWord: false };
}

function continuesEntity({ entity }: Entity, previous: Entity): boolean {
  const kindOf = (label: string): string => label.replace(/^[BI]-/, '');
  return !entity.startsWith('B-') && kindOf(entity) === kindOf(previous.entity);
}

function groupOf(run: Run<Entity>, tokenizer: Tokenizer): { entity_group: string; score: number } {
  const score = Math.fround(mean(run.map((entity) => entity.score)));
  return { entity_group: run[0].entity.replace(/^[^-]*-/, ''), score, ...spanOf(run, tokenizer) };
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

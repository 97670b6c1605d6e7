// Outputs that the model did not give. With them a handler shows each class's label, and what it does
// when the model is unsure, whichever classes the samples happen to have.

import type { Tensor } from '../../../formats/tensor/tensor.js';
import type { Tensors } from '../../../inference/onnx/model.js';

/** Beyond this many, the scores are a vocabulary's. */
const MOST_CLASSES = 4096;
/** The scores' spread, their middle, and the winner's lead. */
const MOODS = [
  [0.01, 0, 0.002],
  [0.1, 0.3, 0.05],
  [0.3, 0, 0.3],
  [1, -6, 0.5],
  [1, 6, 1],
  [1, 0, 2],
  [2, 0, 4],
  [3, 0, 20],
] as const;
const ROUNDS = 3;

/** For a generator, in place of what it would write. */
export const CONTINUATIONS = [
  ' It was late , and nobody came .\nThen Sam said: "We don\'t KNOW!"\n\n1. First. 2. Second? ',
  ' yes',
  `\n ${'And the ferry went on, past the islands. '.repeat(6)}`,
  '',
];

/** A handler may cut a text at a word of its own, such as "User:". */
export const markedWith = (word: string): string => ` first${word}second ${word} third`;

/** @param namesClasses Whether the answers hold text, so that each class has to win once. */
export function* stagedOutputs(
  outputs: Tensors,
  namesClasses: boolean,
): Generator<[string, Tensors]> {
  const floats = Object.entries(outputs).filter(([, { type }]) => type === 'float32');
  const [, first] = floats[0] ?? [];
  // A detector's outputs are not one row.
  if (!first || floats.some(([, { dims }]) => dims.length > 1 && dims[0] !== 1)) return;
  const size = floats.reduce((sum, [, { data }]) => sum + data.length, 0);
  const classes = Math.min(...floats.map(([, { data }]) => data.length));
  const count = MOODS.length * (size > 2 ** 18 ? 1 : ROUNDS);
  const isEach = namesClasses && size <= 2 * MOST_CLASSES && classes <= MOST_CLASSES;

  let seed = 1;
  const random = (): number => (seed = (seed * 48_271) % 2_147_483_647) / 2 ** 30 - 1;
  for (let at = 0; at < count + (isEach ? classes : 0); at++) {
    const [spread, middle, lead] = MOODS[at % MOODS.length] ?? MOODS[0];
    const winner = (at < count ? Math.floor(at / MOODS.length) : at - count) % Math.max(classes, 1);
    const scoresLike = ({ dims, data: { length } }: Tensor): Tensor => {
      const data = Float32Array.from({ length }, () => middle + spread * random());
      if (length > 1) data[winner] = middle + spread + lead;
      return { type: 'float32', dims, data };
    };
    const staged = floats.map(([name, tensor]) => [name, scoresLike(tensor)] as const);
    yield [`made-up scores ${at + 1}`, { ...outputs, ...Object.fromEntries(staged) }];
  }
}

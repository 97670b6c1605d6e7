// What `export --quantize int8` gains, and what it costs in accuracy.

import { dot } from '../agreement.js';
import { batches, embedAll, embeddingRate, miniLm, miniLmInt8 } from '../minilm.js';
import { packNode } from '../models.js';
import { median, race, type Findings } from '../race.js';
import { corpus } from '../setup.js';
import { Worker } from '../worker.js';

export async function int8(): Promise<Findings> {
  const small = await Worker.start(packNode('minilm_int8', [miniLmInt8()]));
  const full = await Worker.start(packNode('minilm', [miniLm()]));
  const { vectors } = await embedAll(full, batches.flat());
  const cosines = (await embedAll(small, batches.flat())).vectors.map((own, at) =>
    dot(own, vectors[at]),
  );
  let accuracy = `An int8 embedding's cosine with the float32 one is ${median(cosines).toFixed(3)} at the median, and ${Math.min(...cosines).toFixed(3)} at worst.`;
  if (corpus.questions.length > 0)
    accuracy += ` Of ${corpus.questions.length} questions, ${await found(small)} lie nearest their own paragraph among ${corpus.paragraphs.length} with int8, and ${await found(full)} with float32.`;

  const rates = await race('int8', {
    ours: () => embeddingRate(small),
    theirs: () => embeddingRate(full),
  });
  await Promise.all([small.stop(), full.stop()]);
  const work = 'MiniLM in int8 at the socket';
  return {
    rows: [{ work, unit: 'texts/s', better: 'more', against: 'This worker in float32', ...rates }],
    notes: [accuracy],
  };
}

async function found(worker: Worker): Promise<number> {
  const { vectors: paragraphs } = await embedAll(worker, corpus.paragraphs);
  const { vectors } = await embedAll(
    worker,
    corpus.questions.map(({ text }) => text),
  );
  return vectors.filter((vector, at) => {
    const scores = paragraphs.map((paragraph) => dot(vector, paragraph));
    return scores.indexOf(Math.max(...scores)) === corpus.questions[at]?.paragraph;
  }).length;
}

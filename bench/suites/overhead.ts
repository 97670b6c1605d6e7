// What the worker adds to the model's own runs: the socket, tokenizing, pooling and JSON.

import { checkEmbeddings, parsed } from '../agreement.js';
import { batches, embedAll, embeddingRate, miniLm, pythonMiniLm } from '../minilm.js';
import { packNode } from '../models.js';
import { CLOSE_ROUNDS, race, type Findings } from '../race.js';
import { batchOf, Worker } from '../worker.js';

export async function overhead(): Promise<Findings> {
  const ours = await Worker.start(packNode('minilm', [miniLm()]));
  const bare = await Worker.start(pythonMiniLm('bare', 'bare_handler.py', { batches }));
  const [expected = []] = parsed<number[][]>(
    await bare.predict(batchOf(['vectors'], 'text/plain')),
  );
  checkEmbeddings('bare', (await embedAll(ours, batches.flat())).vectors, expected);
  const rates = await race(
    'MiniLM at the socket',
    {
      ours: () => embeddingRate(ours),
      async theirs() {
        const [milliseconds] = await bare.predict(batchOf(['go'], 'text/plain'));
        return (1000 * batches.flat().length) / Number(String(milliseconds));
      },
    },
    CLOSE_ROUNDS,
  );
  await Promise.all([ours.stop(), bare.stop()]);
  return {
    rows: [
      {
        work: 'MiniLM at the socket',
        unit: 'texts/s',
        better: 'more',
        against: 'Bare ONNX Runtime on ready tensors',
        target: 0.9,
        ...rates,
      },
    ],
  };
}

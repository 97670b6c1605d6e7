// ResNet-50 on JPEG photos, over HTTP.

import { join } from 'node:path';
import { checkClose, checkSame } from '../agreement.js';
import { sendAll } from '../clients.js';
import { warmFrontend } from '../frontend-load.js';
import { packPython } from '../models.js';
import { CLOSE_ROUNDS, column, race, type Findings, type Row } from '../race.js';
import { nodeResNet, resNet } from '../resnet.js';

const BATCHING = { batchSize: 8, maxBatchDelay: 10 };
const REQUESTS = 48;

export async function images(): Promise<Findings> {
  const { script, dir, photos } = resNet();
  const frontend = await warmFrontend([
    nodeResNet(BATCHING),
    packPython('resnet_torch', 'image_classifier', BATCHING, ['--serialized-file', script]),
    packPython('resnet_onnx', 'resnet_handler.py', {
      ...BATCHING,
      handler: { model: join(dir, 'model.onnx') },
    }),
  ]);
  const load = {
    bodies: photos(REQUESTS),
    contentType: 'image/jpeg',
    clients: 2 * BATCHING.batchSize,
  };
  const trials = {
    ours: () => sendAll(frontend, 'resnet', load),
    torch: () => sendAll(frontend, 'resnet_torch', load),
    onnx: () => sendAll(frontend, 'resnet_onnx', load),
  };
  const expected = (await trials.ours()).answers.map(best);
  for (const name of ['torch', 'onnx'] as const) {
    const found = (await trials[name]()).answers.map(best);
    checkSame(name, column(expected, 'label'), column(found, 'label'));
    checkClose(name, column(expected, 'score'), column(found, 'score'), 0.05);
  }
  const results = await race('ResNet-50', trials, CLOSE_ROUNDS);
  frontend.stop();

  const row = (peer: keyof typeof trials, against: string, target: number): Row => ({
    work: `ResNet-50, ${load.clients} clients`,
    unit: 'photos/s',
    better: 'more',
    ours: column(results.ours, 'perSecond'),
    against,
    theirs: column(results[peer], 'perSecond'),
    target,
  });
  return {
    rows: [
      row('torch', "TorchServe's `image_classifier` on PyTorch", 1.3),
      row('onnx', 'Python worker with ONNX Runtime', 1),
    ],
  };
}

function best(answer: Buffer): { label: number; score: number } {
  const scores = Object.entries(JSON.parse(answer.toString()) as Record<string, number>);
  const [label, score = NaN] = scores.sort((a, b) => b[1] - a[1])[0] ?? [];
  return { label: Number(label), score };
}

// ResNet-50, and the photos that it classifies.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ModelConfig } from '../src/formats/model-dir/model-config.js';
import { exported, kept, packNode, type Model } from './models.js';
import { outputOf, PEERS, python } from './setup.js';

interface ResNet {
  /** The TorchScript file. */
  script: string;
  /** Its export. */
  dir: string;
  photos: (count: number) => Buffer[];
}

let made: ResNet | undefined;

export function resNet(): ResNet {
  if (made) return made;
  const script = kept('resnet.pt');
  const files = JSON.parse(
    outputOf(python.executable, join(PEERS, 'make_resnet.py'), script),
  ) as string[];
  return (made = {
    script,
    dir: exported('resnet', script, '--input-shape', '1,3,224,224'),
    photos: (length) =>
      Array.from({ length }, (_, at) => readFileSync(files[at % files.length] ?? '')),
  });
}

export function nodeResNet(config: ModelConfig = {}, name = 'resnet'): Model {
  return packNode(name, [resNet().dir, '--handler', 'image_classifier'], config);
}

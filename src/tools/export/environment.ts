// The Python environment that exporting and migrating need. Serving never uses it.

import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { cacheFolder } from '../models/archive/scratch.js';
import { ensurePythonEnvironment } from './python-environment.js';

/** Optimum's exporter is written for the tracing exporter that later PyTorch versions retire. */
const TORCH = '2.8.0';
const TORCHVISION = '0.23.0';
const REQUIREMENTS = [
  `torch==${TORCH}`,
  `torchvision==${TORCHVISION}`,
  'optimum-onnx==0.1.0',
  'transformers==4.57.6',
  'onnxruntime==1.30.0',
  // Optimum needs it to store tied weights once.
  'accelerate',
  'sentencepiece',
  'timm',
  'sentence-transformers==5.1.2',
  // `migrate` runs Python handlers here. TorchServe imports the other two without declaring them.
  'torchserve==0.12.0',
  'captum',
  'pyyaml',
];

/** Returns its Python, after making it if this is the first export. */
export async function exportPython(): Promise<string> {
  const version = createHash('sha256').update(REQUIREMENTS.join()).digest('hex').slice(0, 8);
  const home = join(cacheFolder(), `export-${version}`);
  await ensurePythonEnvironment({
    home,
    holds: 'PyTorch and Optimum',
    requirements: REQUIREMENTS,
    stamp: { name: 'complete', text: '' },
  });
  return join(home, 'bin/python');
}

import { dirname, join } from 'node:path';
import { ENCODER_FILE } from '../../../formats/model-dir/model-file.js';
import {
  readGeneratorFacts,
  type GeneratorFacts,
} from '../../../formats/onnx-file/generator-facts.js';
import type { Context } from '../../../sdk/handler/context.js';
import { messageOf } from '../../../sdk/handler/errors.js';
import { modelPath, openGeneratorPart } from '../../onnx/open-model.js';
import { packedRunner } from './packed-runner.js';
import { PaddedRunner } from './padded-runner.js';
import type { Runner } from './runner.js';

export async function openRunner(
  context: Context,
  isCausal: boolean,
  padId: number,
): Promise<{ runner: Runner; scalesByRun: boolean }> {
  const path = modelPath(context);
  const { packed, hasGroupQueryAttention, scalesByRun } = factsOf(path);
  const decoder = await openGeneratorPart(context, path, packed ? undefined : 'logits');
  if (packed && isCausal === decoder.inputs.some(({ name }) => name === 'source_mask')) {
    const [is, needs] = isCausal
      ? ['an encoder-decoder', 'text2text_generation']
      : ['a causal model', 'text_generation'];
    throw new Error(`The model is ${is}, so its handler must be ${needs}`);
  }
  const encoder = isCausal
    ? undefined
    : await openGeneratorPart(context, join(dirname(path), ENCODER_FILE));
  const runner = packed
    ? packedRunner(decoder, encoder, packed)
    : new PaddedRunner(decoder, encoder, padId, hasGroupQueryAttention);
  return { runner, scalesByRun };
}

function factsOf(path: string): GeneratorFacts {
  try {
    return readGeneratorFacts(path);
  } catch (cause) {
    throw new Error(`Cannot open ${path}: ${messageOf(cause)}`, { cause });
  }
}

// Text in, embedding out.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expects, type Context, type Tensor } from 'torchserve-node';
import type { OnnxModel } from 'torchserve-node/onnx';
import { defineEncoder, normalize, pool, poolingOf, textOf } from 'torchserve-node/text';

export const handle = defineEncoder<{ normalize: boolean }, Float32Array>({
  parameters: { normalize: expects.boolean },

  initialize(model, tokenizer, context) {
    const pooling = poolingOf(context);
    const output = embeddingOutput(model, context);
    if (output !== 'sentence_embedding') checkModules(context);
    return {
      outputNames: [output],
      sample: 'Hello, world.',
      task: async (input, { normalize: scales = true }) => ({
        encodings: [await tokenizer.encode(textOf(input))],
        reduce: (outputs, { ids }) => pool(outputs[output] as Tensor, ids.length, pooling),
        answer: ([vector = new Float32Array()]) => (scales ? normalize(vector) : vector),
      }),
    };
  },
});

/** A sentence-transformers export pools by itself; that is used unless the config says otherwise. */
function embeddingOutput({ outputs }: OnnxModel, context: Context): string {
  const pooled = context.modelYamlConfig.handler?.pooling ? [] : ['sentence_embedding'];
  const names = outputs.map(({ name }) => name);
  return (
    [...pooled, 'last_hidden_state', 'token_embeddings'].find((known) => names.includes(known)) ??
    names[0] ??
    ''
  );
}

/** Leaving a module out would give embeddings that look right, and are not the model's. */
function checkModules({ modelDir }: Context): void {
  const path = join(modelDir, 'modules.json');
  const types = existsSync(path)
    ? readFileSync(path, 'utf8').match(/(?<=sentence_transformers\.models\.)\w+/g)
    : [];
  const other = types?.find((type) => !['Transformer', 'Pooling', 'Normalize'].includes(type));
  if (other)
    throw new Error(
      `modules.json has a ${other} module, which this export lacks. Export the model with "optimum-cli export onnx --library sentence_transformers".`,
    );
}

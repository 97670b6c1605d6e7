// Text in, embedding out.

import { defineHandler, handlerSetting, type Context, type Tensor } from 'torchserve-node';
import { openModel, type OnnxModel } from 'torchserve-node/onnx';
import {
  loadTokenizer,
  normalize,
  pool,
  poolingOf,
  readTexts,
  runEncoder,
  type Encoding,
  type Tokenizer,
} from 'torchserve-node/text';

interface Embedder {
  tokenizer: Tokenizer;
  embed: (encodings: Encoding[]) => Promise<Float32Array[]>;
}

export const handle = defineHandler({
  initialize: loadEmbedder,

  async prepare(input, { tokenizer }, context, idx) {
    const { texts, isList } = readTexts(input);
    const encodings = await Promise.all(texts.map((text) => tokenizer.encode(text)));
    if (encodings.some(({ truncated }) => truncated)) {
      context.setResponseHeader(idx, 'x-truncated-to-tokens', String(tokenizer.maxLength));
    }
    return { encodings, isList };
  },

  async inference(batch, { embed }) {
    const vectors = await embed(batch.flatMap(({ encodings }) => encodings));
    return batch.map(({ encodings, isList }) => {
      const own = vectors.splice(0, encodings.length);
      return isList ? own : own[0];
    });
  },
});

async function loadEmbedder(context: Context): Promise<Embedder> {
  const tokenizer = loadTokenizer(context);
  const pooling = poolingOf(context);
  const normalizes =
    handlerSetting(context, 'normalize', 'true or false', (value) => typeof value === 'boolean') ??
    true;
  const model = await openModel(context);
  const output = embeddingOutput(model, context);

  const embed: Embedder['embed'] = (encodings) =>
    runEncoder(model, encodings, {
      padId: tokenizer.padId,
      outputNames: [output],
      reduce(outputs, { ids }) {
        const vector = pool(outputs[output] as Tensor, ids.length, pooling);
        return normalizes ? normalize(vector) : vector;
      },
    });
  // A model that is no text encoder should fail its load, not every request.
  await embed([await tokenizer.encode('Hello, world.')]);
  return { tokenizer, embed };
}

/** A sentence-transformers export pools by itself; that is used unless the config says otherwise. */
function embeddingOutput({ outputs }: OnnxModel, context: Context): string {
  const pooled = context.modelYamlConfig.handler?.pooling ? [] : ['sentence_embedding'];
  const names = outputs.map(({ name }) => name);
  const name =
    [...pooled, 'last_hidden_state', 'token_embeddings'].find((known) => names.includes(known)) ??
    names[0];
  if (name === undefined) throw new Error('The model has no tensor output');
  return name;
}

// Makes one vector of a text, as sentence-transformers' `encode` does.

import { readSettings } from '../../formats/model-dir/settings.js';
import type { Tensor } from '../../formats/tensor/tensor.js';
import { expects } from '../../formats/values/expects.js';
import { float32Text } from '../../formats/values/float32-text.js';
import type { Context } from '../../sdk/handler/context.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import type { OnnxModel } from '../onnx/model.js';
import { warnOfUnsupported } from '../onnx/warn-unsupported.js';
import type { RequestEncoder } from './define-encoder.js';
import { filesIn, type Files } from './model-files.js';
import { chosenModes, normalize, poolSpan } from './pooling.js';
import { loadPrompts } from './prompts.js';
import { textOf } from './read-text.js';
import { sentenceInspection } from './sentence-inspection.js';
import { loadLayer } from './sentence-layers.js';
import { modulesOf } from './sentence-modules.js';
import {
  chainOf,
  MODEL_CONFIG,
  POOLED_OUTPUT,
  poolingSettings,
  usesPooledOutput,
  type Layer,
} from './sentence-settings.js';
import type { Tokenizer } from './tokenizer.js';

const SMALLER_ANSWER = 'Send fewer inputs, or ask for MessagePack, which takes 4 bytes a number';

export interface EmbeddingParameters {
  /** Whether the vector is scaled to length 1, as it is by default. */
  normalize: boolean;
  /** Goes before the text. It outranks `prompt_name`. */
  prompt: string;
  /** One of the prompts in the model's `config_sentence_transformers.json`. */
  prompt_name: string;
  /** How many of the vector's first values are kept. */
  truncate_dim: number;
}

/** For `defineEncoder`: embeds each text with the model's own prompts, pooling and later modules. */
export function loadEmbedder(
  model: OnnxModel,
  { facts }: Tokenizer,
  context: Context,
): RequestEncoder<EmbeddingParameters, Float32Array> {
  const files = filesIn(context.modelDir);
  const names = model.outputs.map(({ name }) => name);
  const chosen = chosenModes(context);
  const output = usesPooledOutput(files, names, chosen !== undefined)
    ? POOLED_OUTPUT
    : (['last_hidden_state', 'token_embeddings'].find((name) => names.includes(name)) ??
      names[0] ??
      '');
  const layers = output === POOLED_OUTPUT ? [] : layersOf(files, context).map(loadLayer);
  warnOfUnsupported(
    context,
    sentenceInspection(() => names),
  );

  const pooling = poolingSettings(files);
  const modules = modulesOf(files);
  // The versions that write the newer module names leave a text's white space alone, and their
  // "cls" is the first token after a prompt that is left out.
  const isNewer = modules.length > 0 && !modules.some(({ isOlder }) => isOlder);
  const prompts = loadPrompts(files, modules.length > 0 && !isNewer);
  const configured = context.modelYamlConfig.handler ?? {};
  const usualWidth = [files.json(MODEL_CONFIG).truncate_dim].find(expects.whole(1).accepts);

  const pooled = (states: Tensor, first: number, end: number): Float32Array => {
    const modes = states.dims.length === 1 ? (['mean'] as const) : (chosen ?? pooling.modes);
    const parts = modes.map((mode) =>
      poolSpan(states, mode === 'cls' && !isNewer ? 0 : first, end, mode),
    );
    return parts.length === 1
      ? (parts[0] as Float32Array)
      : Float32Array.from(parts.flatMap((part) => [...part]));
  };
  /** In tokens, with the special ones before it. */
  const lengthOf = async (prompt: string, tokenizer: Tokenizer): Promise<number> => {
    const { ids } = await tokenizer.encode(prompts.cleaned(prompt));
    return ids.length - (facts.specialIds.includes(ids.at(-1) ?? -1) ? 1 : 0);
  };

  /** The first vector tells how large an answer is. As a rule, that is the warm-up's. */
  let seen: { length: number; textBytes: number } | undefined;

  return {
    outputNames: [output],
    sample: 'Hello, world.',
    async task(input, parameters, { tokenizer, cost }) {
      const { normalize: scales = true, truncate_dim: width = usualWidth } = parameters;
      const { prompt: text, prompt_name: name } = parameters;
      // The defaults are among the parameters. A request's name outranks the config's prompt.
      const onlyNames =
        text === configured.prompt && name !== (configured.prompt_name ?? undefined);
      const prompt = prompts.choose(onlyNames ? undefined : text, name);
      const { length = 0, textBytes = 0 } = seen ?? {};
      const bytes = cost.answersInJson ? textBytes : Float32Array.BYTES_PER_ELEMENT;
      cost.add('answerBytes', Math.min(width ?? length, length) * bytes, SMALLER_ANSWER);
      const encoding = await tokenizer.encode(prompts.cleaned(prompt + textOf(input)));
      const first = pooling.includesPrompt || prompt === '' ? 0 : await lengthOf(prompt, tokenizer);
      if (first > 0 && first >= encoding.ids.length)
        invalidInput('the prompt leaves no token of the text to pool');
      return {
        encodings: [encoding],
        reduce: (outputs, { ids }) => pooled(outputs[output] as Tensor, first, ids.length),
        answer([own = new Float32Array()]) {
          const whole = layers.reduce((vector, layer) => layer(vector), own);
          seen ??= { length: whole.length, textBytes: leastTextBytes(whole) };
          const vector = width === undefined ? whole : whole.slice(0, width);
          return scales ? normalize(vector) : vector;
        },
      };
    },
  };
}

/** A little less than a number of this model takes in JSON, whether the vector is scaled or not. */
function leastTextBytes(vector: Float32Array): number {
  const lengths = [vector, normalize(vector)].map((values) => float32Text(values).length);
  return (0.97 * Math.min(...lengths)) / vector.length;
}

/** The layers after the pooling, less a final Normalize: the `normalize` parameter decides on that. */
function layersOf(files: Files, context: Context): Layer[] {
  const { layers, leftOut } = chainOf(files);
  // Under the older names such a model has never loaded. Under the others it has, so it only warns.
  const { acceptUnsupported = [] } = readSettings(context.modelYamlConfig);
  const refused = leftOut.find(
    ({ name, isOlder }) =>
      isOlder && !['Transformer', 'Pooling', 'Normalize', ...acceptUnsupported].includes(name),
  );
  if (refused) {
    throw new Error(
      `modules.json has a ${refused.name} module, which cannot be run: ${refused.why || 'it is not implemented'}. An export by "optimum-cli export onnx --library sentence_transformers" holds every module.`,
    );
  }
  return layers.at(-1)?.kind === 'Normalize' ? layers.slice(0, -1) : layers;
}

import { dirname, join } from 'node:path';
import { ENCODER_FILE } from '../../formats/model-dir/model-file.js';
import type { Context } from '../../sdk/handler/context.js';
import type { Handle } from '../../sdk/handler/define.js';
import { defineHandler } from '../../sdk/handler/define-handler.js';
import { modelPath, openDecoder, openModel } from '../onnx/open-model.js';
import { warmUp } from '../onnx/warm-up.js';
import { loadTokenizer } from '../text/load-tokenizer.js';
import { checkEncoderInputs } from '../text/run-encoder.js';
import { answerOf, echoOf } from './answers.js';
import { Decoder } from './decoder.js';
import { Engine } from './engine.js';
import { readRequest, type Reader, type Request } from './read-request.js';
import type { GeneratorKind } from './setting-rules.js';
import { modelSettings } from './settings.js';

const SEQUENCES_PER_REQUEST = 8;

interface Generator extends Reader {
  engine: Engine;
}

/**
 * Builds the `handle` of a causal model or an encoder-decoder. Each request is a generator that takes
 * one model step at a time, so requests share steps, and can join and leave between them.
 */
export function defineGenerator(
  kind: 'causal' | 'encoder-decoder' | 'summarization' | 'translation',
): Handle {
  return defineHandler({
    initialize: (context) => loadGenerator(context, kind),

    async prepare(input, generator, context, idx) {
      const request = await readRequest(input, generator);
      if (request.settings.stream) context.setResponseContentType(idx, 'text/plain; charset=utf-8');
      return request;
    },

    inference: (batch, generator) => batch.map((request) => generate(request, generator)),
  });
}

async function loadGenerator(context: Context, kind: GeneratorKind): Promise<Generator> {
  const isCausal = kind === 'causal';
  const tokenizer = await loadTokenizer(context);
  const settings = modelSettings(context, kind);
  const path = modelPath(context);
  // A made-up cache would not fit a made-up mask, so the decoder is warmed up by generating.
  const decoder = new Decoder(await openDecoder(context, path), !isCausal);
  const encoder = isCausal
    ? undefined
    : await openModel(context, join(dirname(path), ENCODER_FILE), { warmup: false });
  if (encoder) checkEncoderInputs(encoder);

  const engine = new Engine(decoder, encoder, tokenizer.facts.padId);
  const generator = { engine, isCausal, tokenizer, settings, vocabulary: decoder.vocabulary };
  await warmUp(context, async () => {
    const sample = await readRequest(
      { inputs: 'Hi', parameters: { max_new_tokens: 2 } },
      generator,
    );
    for await (const chunk of generate(sample, generator)) void chunk;
  });
  return generator;
}

async function* generate(
  request: Request,
  generator: Generator,
): AsyncGenerator<string | undefined, unknown> {
  const { engine } = generator;
  const { completions, settings } = request;
  let lead = echoOf(request, generator);
  let added = 0;
  try {
    for (let open = completions; ;) {
      // A long list takes its turns, and leaves room for other requests.
      for (const { sequence } of completions.slice(
        added,
        completions.length - open.length + SEQUENCES_PER_REQUEST,
      )) {
        engine.add(sequence);
        added++;
      }
      if (open.every(({ needsStep }) => needsStep)) await engine.step();
      await Promise.all(open.map((completion) => completion.catchUp()));
      open = open.filter(({ ended }) => !ended);
      // A step with nothing to send is yielded too: that is when other requests can join.
      const chunk = settings.stream ? `${lead}${await completions[0]?.takeSettled()}` : '';
      lead = '';
      if (open.length === 0 && !settings.stream) break;
      yield chunk || undefined;
      if (open.length === 0) return undefined;
    }
  } finally {
    for (const { sequence } of completions) sequence.done = true;
    engine.release();
  }
  return answerOf(request, generator);
}

import { dirname, join } from 'node:path';
import { ENCODER_FILE } from '../../formats/model-dir/model-file.js';
import type { Context } from '../../sdk/handler/context.js';
import type { Handle } from '../../sdk/handler/define.js';
import { defineHandler } from '../../sdk/handler/define-handler.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import { readModelJson } from '../onnx/model-json.js';
import { modelPath, openDecoder, openModel } from '../onnx/open-model.js';
import { warmUp } from '../onnx/warm-up.js';
import { loadTokenizer } from '../text/load-tokenizer.js';
import { readTextRequest, textOf } from '../text/read-text.js';
import { checkEncoderInputs } from '../text/run-encoder.js';
import type { Tokenizer } from '../text/tokenizer.js';
import { Completion } from './completion.js';
import { Decoder } from './decoder.js';
import { Engine } from './engine.js';
import { Sequence } from './sequence.js';
import { modelSettings, requestSettings, type Settings } from './settings.js';

const SEQUENCES_PER_REQUEST = 8;

interface Generator {
  engine: Engine;
  tokenizer: Tokenizer;
  settings: Settings;
  /** What an encoder-decoder's output begins with. */
  startId: number | undefined;
}

interface Request {
  prompts: string[];
  completions: Completion[];
  settings: Settings;
  isList: boolean;
}

/**
 * Builds the `handle` of a causal model or an encoder-decoder. Each request is a generator that takes
 * one model step at a time, so requests share steps, and can join and leave between them.
 */
export function defineGenerator(kind: 'causal' | 'encoder-decoder'): Handle {
  return defineHandler({
    initialize: (context) => loadGenerator(context, kind === 'causal'),

    async prepare(input, generator, context, idx) {
      const request = await readRequest(input, generator);
      if (request.settings.stream) context.setResponseContentType(idx, 'text/plain; charset=utf-8');
      return request;
    },

    inference: (batch, generator) => batch.map((request) => generate(request, generator)),
  });
}

async function loadGenerator(context: Context, isCausal: boolean): Promise<Generator> {
  const tokenizer = await loadTokenizer(context);
  const settings = modelSettings(context, isCausal);
  const path = modelPath(context);
  // A made-up cache would not fit a made-up mask, so the decoder is warmed up by generating.
  const decoder = new Decoder(await openDecoder(context, path), !isCausal);
  const encoder = isCausal
    ? undefined
    : await openModel(context, join(dirname(path), ENCODER_FILE), { warmup: false });
  if (encoder) checkEncoderInputs(encoder);
  const { decoder_start_token_id: startId } = {
    ...readModelJson(context, 'config.json'),
    ...readModelJson(context, 'generation_config.json'),
  };
  if (!isCausal && typeof startId !== 'number')
    throw new Error('An encoder-decoder needs the decoder_start_token_id of its config.json');

  const engine = new Engine(decoder, encoder, tokenizer.facts.padId);
  const generator = {
    engine,
    tokenizer,
    settings,
    startId: isCausal ? undefined : Number(startId),
  };
  await warmUp(context, async () => {
    const sample = await readRequest(
      { inputs: 'Hi', parameters: { max_new_tokens: 2 } },
      generator,
    );
    for await (const chunk of generate(sample, generator)) void chunk;
  });
  return generator;
}

async function readRequest(
  input: unknown,
  { tokenizer, settings: usual, startId }: Generator,
): Promise<Request> {
  const { inputs, isList, parameters } = readTextRequest(input);
  const { settings, given } = requestSettings(usual, parameters);
  if (settings.stream && (isList || settings.return_tensors))
    invalidInput('a stream is the text for one input');
  const { maxLength } = tokenizer.facts;

  const prompts = inputs.map((item) => textOf(item));
  const completions = prompts.map(async (text) => {
    const prompt = await tokenizer.encode(text);
    const start = startId === undefined ? prompt.ids : [startId];
    const room = maxLength - start.length;
    if (prompt.truncated || room < 1)
      invalidInput(`the text is too long for the model, which takes ${maxLength} tokens`);
    if (prompt.ids.length === 0) invalidInput('the text is empty');

    const wanted = settings.max_new_tokens ?? (settings.max_length ?? maxLength) - start.length;
    if (wanted < 1)
      invalidInput(`the text has ${start.length} tokens, and max_length is ${settings.max_length}`);
    // A default limit gives way to the model's; one that the client asked for cannot.
    if (wanted > room && (given.max_new_tokens ?? given.max_length) !== undefined) {
      invalidInput(`${wanted} new tokens were asked for, and the model has room for ${room}`);
    }
    return new Completion(
      new Sequence(prompt, start, Math.min(wanted, room), settings),
      tokenizer,
      settings,
    );
  });
  return { prompts, completions: await Promise.all(completions), settings, isList };
}

async function* generate(
  request: Request,
  { engine, startId }: Generator,
): AsyncGenerator<string | undefined, unknown> {
  const { prompts, completions, settings, isList } = request;
  const isCausal = startId === undefined;
  const echoes = isCausal && (settings.return_full_text ?? !settings.stream);
  let lead = echoes ? prompts[0] : '';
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

  const answers = await Promise.all(
    completions.map(async (completion, index) =>
      settings.return_tensors
        ? { generated_token_ids: Int32Array.from(completion.ids) }
        : { generated_text: `${echoes ? prompts[index] : ''}${await completion.text()}` },
    ),
  );
  // The two pipelines differ in how they answer a list.
  return isCausal && isList ? answers.map((answer) => [answer]) : answers;
}

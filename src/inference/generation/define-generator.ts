import { readSettings } from '../../formats/model-dir/settings.js';
import type { Context } from '../../sdk/handler/context.js';
import { Cost } from '../../sdk/handler/cost.js';
import type { Handle } from '../../sdk/handler/define.js';
import { defineHandler } from '../../sdk/handler/define-handler.js';
import { STILL_WORKING } from '../../sdk/handler/stream-result.js';
import { warmUp } from '../onnx/warm-up.js';
import { loadTokenizer } from '../text/load-tokenizer.js';
import { answerOf } from './answers.js';
import { Cache } from './cache/cache.js';
import { checkLimits, limitsOf, megabytes, type Limits } from './limits.js';
import { echoOf, readRequest, type Reader, type Request } from './read-request.js';
import { openRunner } from './runners/open-runner.js';
import { Scheduler } from './scheduler.js';
import type { Sequence } from './sequence.js';
import type { GeneratorKind } from './setting-rules.js';
import { modelSettings } from './settings.js';
import { isOver, Turns } from './turns.js';

interface Generator extends Reader {
  scheduler: Scheduler;
  turns: Turns;
  limits: Limits;
}

/**
 * Builds the `handle` of a causal model or an encoder-decoder. Each request is a generator that takes
 * a turn of the model at a time, so requests share steps, and can join and leave between them.
 */
export function defineGenerator(
  kind: 'causal' | 'encoder-decoder' | 'summarization' | 'translation',
): Handle {
  return defineHandler({
    initialize: (context) => loadGenerator(context, kind),

    async prepare(input, generator, context, idx) {
      const request = await accept(input, generator, context.costOf(idx));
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
  const { runner, scalesByRun } = await openRunner(context, isCausal, tokenizer.facts.padId);
  // A guess or a cached prefix changes what a run holds.
  const takesShortcuts = !scalesByRun;
  const limits = limitsOf(context, takesShortcuts);
  // To go on from a prefix is to read a prompt in parts.
  const cache = new Cache(runner.layout, limits.budget, runner.chunk ? limits.keptTokens : 0);
  const { speculation = takesShortcuts } = readSettings(context.modelYamlConfig);
  const scheduler = new Scheduler(runner, cache, speculation);
  const turns = new Turns(scheduler, context.systemProperties.batchSize);
  const tokens = Math.floor(cache.budget / cache.bytesFor({ own: 1, source: 0 }));
  console.info(`The cache may take ${megabytes(cache.budget)}, which holds ${tokens} tokens`);

  const { vocabulary } = runner;
  const generator = { scheduler, turns, limits, isCausal, tokenizer, settings, vocabulary };
  // A made-up cache would not fit a made-up mask, so the decoder is warmed up by generating.
  await warmUp(context, async () => {
    const sample = await accept(
      { inputs: 'Hi', parameters: { max_new_tokens: 2 } },
      generator,
      new Cost(),
    );
    for await (const chunk of generate(sample, generator)) void chunk;
  });
  return generator;
}

function sequencesOf({ completions }: Request): Sequence[] {
  return completions.map(({ sequence }) => sequence);
}

async function accept(input: unknown, generator: Generator, cost: Cost): Promise<Request> {
  const request = await readRequest(input, generator, cost);
  checkLimits(sequencesOf(request), generator.scheduler, generator.limits);
  return request;
}

async function* generate(
  request: Request,
  generator: Generator,
): AsyncGenerator<string | typeof STILL_WORKING, unknown> {
  const { turns } = generator;
  const ticket = { sequences: sequencesOf(request), streams: request.settings.stream };
  let lead = echoOf(request, generator);
  turns.open(ticket);
  try {
    for (;;) {
      if (!isOver(ticket)) {
        request.cost.checkTime();
        await turns.take();
      }
      for (const { failure } of ticket.sequences) if (failure) throw failure.thrown;
      // Another request may drive the model on while this one's text is being decoded.
      const wasOver = isOver(ticket);
      if (wasOver && !ticket.streams) break;
      const chunk = ticket.streams ? `${lead}${request.completions[0]?.takeSettled()}` : '';
      lead = '';
      // A turn with nothing to send is yielded too: that is when other requests can join.
      yield chunk || STILL_WORKING;
      if (wasOver) return undefined;
    }
  } finally {
    turns.close(ticket);
  }
  return answerOf(request, generator);
}

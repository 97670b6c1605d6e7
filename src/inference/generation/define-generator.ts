import type { Context } from '../../sdk/handler/context.js';
import { Cost } from '../../sdk/handler/cost.js';
import type { Handle } from '../../sdk/handler/define.js';
import { defineHandler } from '../../sdk/handler/define-handler.js';
import { STILL_WORKING } from '../../sdk/handler/stream-result.js';
import { warmUp } from '../onnx/warm-up.js';
import { defineWithRoutes, type Route } from '../openai/routes.js';
import { loadTokenizer } from '../text/load-tokenizer.js';
import { filesIn } from '../text/model-files.js';
import { answerOf } from './answers.js';
import { ChatTemplate } from './chat/template.js';
import { machineryFor, type Engine, type Work } from './engine.js';
import { checkLimits } from './limits.js';
import { echoOf, readRequest, type Request } from './read-request.js';
import { openRunner } from './runners/open-runner.js';
import type { Sequence } from './sequence.js';
import type { GeneratorKind } from './setting-rules.js';
import { modelSettings } from './settings.js';

const ROUTES: Record<string, Route<Engine, Work, unknown>> = {
  'v1/chat/completions': async (...request) => ({
    prepared: await (await import('./openai/chat.js')).chat(...request),
  }),
  'v1/completions': async (...request) => ({
    prepared: await (await import('./openai/completions.js')).completions(...request),
  }),
};

/**
 * Builds the `handle` of a causal model or an encoder-decoder. Each request is a generator that takes
 * a turn of the model at a time, so requests share steps, and can join and leave between them.
 *
 * @param options With `openAi`, it serves OpenAI's chat and completions routes too.
 */
export function defineGenerator(
  kind: 'causal' | 'encoder-decoder' | 'summarization' | 'translation',
  options: { openAi?: boolean } = {},
): Handle {
  const definition = {
    initialize: (context: Context) => loadEngine(context, kind),

    async prepare(input: unknown, engine: Engine, context: Context, idx: number): Promise<Work> {
      const request = await accept(input, engine, context.costOf(idx));
      if (request.settings.stream) context.setResponseContentType(idx, 'text/plain; charset=utf-8');
      return () => generate(request, engine);
    },

    inference: (batch: Work[]): unknown[] => batch.map((work) => work()),
  };
  return options.openAi ? defineWithRoutes(definition, () => ROUTES) : defineHandler(definition);
}

async function loadEngine(context: Context, kind: GeneratorKind): Promise<Engine> {
  const isCausal = kind === 'causal';
  const tokenizer = await loadTokenizer(context);
  const settings = modelSettings(context, kind);
  const { runner, scalesByRun } = await openRunner(context, isCausal, tokenizer.facts.padId);
  const engine = {
    ...machineryFor(runner, context, !scalesByRun),
    isCausal,
    tokenizer,
    settings,
    vocabulary: runner.vocabulary,
    template: new ChatTemplate(filesIn(context.modelDir)),
  };
  // A made-up cache would not fit a made-up mask, so the decoder is warmed up by generating.
  await warmUp(context, async () => {
    const body = { inputs: 'Hi', parameters: { max_new_tokens: 2 } };
    for await (const chunk of generate(await accept(body, engine, new Cost()), engine)) void chunk;
  });
  return engine;
}

function sequencesOf({ completions }: Request): Sequence[] {
  return completions.map(({ sequence }) => sequence);
}

async function accept(input: unknown, engine: Engine, cost: Cost): Promise<Request> {
  const request = await readRequest(input, engine, cost);
  checkLimits(sequencesOf(request), engine.scheduler, engine.limits);
  return request;
}

async function* generate(request: Request, engine: Engine): ReturnType<Work> {
  const streams = request.settings.stream;
  let lead = streams ? echoOf(request, engine) : '';
  const ticket = { sequences: sequencesOf(request), streams };
  for await (const isOver of engine.turns.through(ticket, request.cost)) {
    if (isOver && !streams) break;
    const chunk = streams ? `${lead}${request.completions[0]?.takeSettled()}` : '';
    lead = '';
    // A turn with nothing to send is yielded too: that is when other requests can join.
    yield chunk || STILL_WORKING;
  }
  return streams ? undefined : answerOf(request, engine);
}

// llama.cpp's server, with the settings that suit a kind of work.

import { parsed } from './agreement.js';
import { askAll, continuing, tokenRate, type Ask } from './generators.js';
import { ggufOf, LLAMA_CPP_PYTHON, llamaServerProgram } from './peer-files.js';
import { Server } from './servers.js';
import { threads } from './setup.js';
import { SMOL, type Workload } from './smol.js';
import { bestSettings, type Choices } from './trial.js';

const ATTENTION = [
  '-fa on',
  '-fa off',
  '-fa on -ctk f32 -ctv f32',
  '-fa off -ctk f32 -ctv f32',
  '-fa on -ctk q8_0 -ctv q8_0',
];
const UNIFIED_CACHE = ['-no-kvu', '-kvu'];
const BATCHES = ['-b 2048 -ub 512', '-b 2048 -ub 128', '-b 4096 -ub 1024'];
/** The slots keep their last prompts either way. The second also saves older ones, and looks for moved parts. */
const REUSE = ['-cram 0', '-cram 1024 --cache-reuse 64'];
const LOOKUP = '--spec-type ngram-simple --spec-ngram-simple-size-n 3 --spec-ngram-simple-size-m 8';

export class LlamaServer {
  private constructor(
    readonly server: Server,
    readonly settings: string,
    private readonly clients: number,
  ) {}

  /**
   * @param sample What a trial is timed on. Each has a new server, to which this is new.
   * @param forLong The best settings for long prompts, once they are known.
   */
  static async bestFor(workload: Workload, sample: Ask[], forLong = ''): Promise<LlamaServer> {
    const title = `llama-server of ${LLAMA_CPP_PYTHON}, ${workload.work}`;
    // These put a known system prompt into every slot.
    const earlier = workload.prompts === 'seen' ? workload.deal() : [];
    const best = await bestSettings(title, choicesFor(workload, forLong), async (settings) => {
      const peer = await LlamaServer.start(workload, settings);
      if (earlier.length > 0) await peer.answer(earlier.map(({ inputs }) => continuing(inputs, 1)));
      const { rate } = await peer.answer(sample);
      peer.server.stop();
      return rate;
    });
    return LlamaServer.start(workload, best);
  }

  private static async start(
    { weights, clients }: Workload,
    settings: string,
  ): Promise<LlamaServer> {
    const command = [
      ...[llamaServerProgram(), '--model', ggufOf(SMOL, weights), '--threads', String(threads)],
      ...['--host', '127.0.0.1', '--offline', '--no-ui', '--log-verbosity', '1'],
      ...settings.split(' '),
    ];
    const sample = JSON.stringify(bodyOf(continuing('Hello', 2)));
    const server = await Server.program(
      (port) => [...command, '--port', port],
      '/completion',
      sample,
    );
    return new LlamaServer(server, settings, clients);
  }

  /** The new tokens of each answer, and how many came in a second. */
  async answer(asks: Ask[]): Promise<{ tokens: number[][]; rate: number }> {
    const outcome = await askAll(this.server, '', asks.map(bodyOf), this.clients);
    const tokens = parsed<{ tokens: number[] }>(outcome.answers).map((answer) => answer.tokens);
    if (asks.some(({ parameters }, at) => (tokens[at]?.length ?? 0) < parameters.max_new_tokens))
      throw new Error(`llama-server ${this.settings} cut an answer short`);
    return { tokens, rate: tokenRate(asks, outcome) };
  }
}

function choicesFor({ prompts, clients }: Workload, forLong: string): Choices {
  // A system prompt is as long as those, so it is read best in the same way. Trials with it are slow.
  const asForLong = (all: string[]): string[] =>
    all.filter((one) => forLong.includes(one)).slice(-1);
  // No more context than the work needs, since it is all resident.
  const slots = (...counts: number[]): string[] =>
    counts.map((count) => `-np ${count} -c ${count * (prompts === 'short' ? 256 : 1280)}`);
  const [lookup, noReuse] = [['', LOOKUP], REUSE.slice(0, 1)];
  if (clients === 1) return [slots(1), ATTENTION, [...lookup, '--spec-default'], noReuse];
  return {
    short: [
      slots(clients, clients / 2),
      ATTENTION,
      UNIFIED_CACHE,
      BATCHES.slice(0, 2),
      lookup,
      noReuse,
    ],
    long: [slots(clients), ATTENTION, UNIFIED_CACHE, BATCHES, lookup, noReuse],
    // Each slot reads the system prompt for itself, so it can pay to make the clients wait for one slot.
    shared: [
      slots(1, 2, clients),
      asForLong(ATTENTION),
      UNIFIED_CACHE,
      asForLong(BATCHES),
      lookup,
      REUSE,
    ],
    seen: [slots(clients), asForLong(ATTENTION), UNIFIED_CACHE, lookup, noReuse],
  }[prompts];
}

function bodyOf({ inputs, parameters }: Ask): object {
  return {
    prompt: inputs,
    n_predict: parameters.max_new_tokens,
    ignore_eos: true,
    // The cheapest way to the best token.
    samplers: ['top_k'],
    top_k: 1,
    temperature: 0,
    return_tokens: true,
    response_fields: ['content', 'tokens'],
  };
}

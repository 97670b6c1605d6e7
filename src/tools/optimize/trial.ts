// One model's trial of recipes: the original's answers, the calibration, and then each variant's answers.

import { rmSync } from 'node:fs';
import { cpuQuota } from '../../inference/onnx/cpu-quota.js';
import { compareAnswers } from '../compare/answers/compare-answers.js';
import type { Sample } from '../compare/samples.js';
import { hasFailed, type Answer } from '../compare/side.js';
import { withParameters } from '../export/proof/requests.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { agreementOf, tokensOf, type Agreement, type Expected } from './agreement.js';
import { answersOf, close, type Bench, type Layout, type Team } from './bench.js';
import { Quantizer, type Graph } from './quantizer.js';
import { laddersFor, type Ladder, type Recipe, type Survey } from './recipes.js';
import type { SampleSets } from './samples.js';

export const ORIGINAL = 'the original';

export interface Verdict {
  /** With the original's answers: the worse of a request alone and in a batch. */
  agreement: Agreement;
  /** With its own answers alone, where a batch changes one by more than float32's rounding does. */
  inBatch?: Agreement;
}

export class Trial {
  /** One worker with all the cores, and the model's own batch size. */
  readonly layout: Layout;
  readonly notes: string[] = [];
  /** Those that the original answers. */
  samples: Sample[] = [];
  /** The graphs that a recipe may change. */
  graphs: Graph[] = [];
  private expected: Expected;
  private readonly quantizer: Quantizer;

  constructor(
    readonly bench: Bench,
    tolerance: number,
  ) {
    const { model, graphs, config, measure } = bench.subject;
    this.layout = { workers: 1, threads: cpuQuota(), batchSize: config.batchSize || 1 };
    this.quantizer = new Quantizer(model.dir, graphs, bench.work);
    this.expected = { measure, answers: [], tolerance };
  }

  get survey(): Survey {
    const sum = (key: keyof Survey): number =>
      this.graphs.reduce((all, graph) => all + graph[key], 0);
    return { products: sum('products'), convolutions: sum('convolutions') };
  }

  get ladders(): Ladder[] {
    const { task, measure } = this.bench.subject;
    const kind = task?.checkpoint?.encoderDecoder ? 'encoder-decoder' : 'causal';
    return laddersFor(this.survey, measure === 'next tokens' ? kind : undefined);
  }

  /** Records what the graphs are fed for these. Without any, recipes go by the weights alone. */
  async calibrate(samples: SampleSets['calibrating']): Promise<void> {
    if (samples.length > 0) {
      console.error(`Calibrating on ${samples.length} samples`);
      const team = await this.bench.open(
        'calibrating',
        undefined,
        this.layout,
        this.quantizer.work,
      );
      // An encoder's batch is padded, and a generator's is not.
      const size = this.expected.measure === 'next tokens' ? team.batchSize : 1;
      await answersOf(team, samples, size).finally(() => close(team));
    }
    const graphs = await this.quantizer.survey();
    const isUsed = graphs.some(({ runs }) => runs > 0);
    this.graphs = graphs.filter(({ runs }) => runs > 0 || !isUsed);
    for (const { name } of graphs.filter((graph) => !this.graphs.includes(graph)))
      this.notes.push(`No sample ran ${name}, so it is left as it is.`);
  }

  /** Takes the original's answers for the right ones, and leaves out the samples that it refuses. */
  async learn(original: Team, samples: readonly Sample[]): Promise<void> {
    const answers = await answersOf(original, samples, 1);
    const refused = answers.flatMap((answer, at) => (hasFailed(answer) ? [at] : []));
    if (refused[0] !== undefined) {
      const { status, body } = answers[refused[0]] as Answer;
      const why = body.toString().replace(/\s+/g, ' ').slice(0, 300);
      const fact = `The original refuses ${refused.length} of the ${samples.length} samples, such as ${samples[refused[0]]?.name} (${status} ${why})`;
      if (2 * refused.length > samples.length) throw new Error(fact);
      this.notes.push(`${fact}. They are left out.`);
    }
    this.samples = samples.filter((_, at) => !refused.includes(at));
    this.expected.answers = answers.filter((answer) => !hasFailed(answer));
    this.expected.threshold = original.sides[0]?.threshold;
    if (this.expected.measure !== 'next tokens') return;
    const one = {
      max_new_tokens: 1,
      max_length: undefined,
      min_new_tokens: undefined,
      min_length: undefined,
    };
    const first = this.samples.map((sample) => withParameters(sample, { samples: () => [] }, one));
    this.expected.starts = (await answersOf(original, first, original.batchSize)).map((answer) =>
      tokensOf(answer).map(({ length }) => length - 1),
    );
  }

  /** New tokens for a generator, and otherwise requests. */
  readonly workIn = (answer: Answer, index: number): number => {
    const starts = this.expected.starts?.[index];
    if (!starts) return 1;
    return tokensOf(answer).reduce((sum, { length }, at) => sum + length - (starts[at] ?? 0), 0);
  };

  /** A new folder with the graphs that the recipe changes. */
  async write(recipe: Recipe): Promise<string> {
    const out = scratchFolder(this.bench.work, '.variant-');
    const kind = recipe.method === 'convolutions' ? 'convolutions' : 'products';
    try {
      for (const graph of this.graphs.filter((each) => each[kind] > 0))
        await this.quantizer.write(graph.name, recipe, out);
    } catch (error) {
      rmSync(out, { recursive: true });
      throw error;
    }
    return out;
  }

  /** @param isOriginal Then its answers alone are known already. */
  async judge(team: Team, isOriginal = false): Promise<Verdict> {
    const { expected, samples } = this;
    const alone = isOriginal ? expected.answers : await answersOf(team, samples, 1);
    const agreement = agreementOf(expected, alone);
    if (team.batchSize === 1 || agreement.isBroken) return { agreement };
    const batched = await answersOf(team, samples, team.batchSize);
    const ofBatches = agreementOf(expected, batched);
    const isSteady = alone.every(
      (answer, at) => compareAnswers(answer, batched[at] as Answer).outcome === 'agree',
    );
    return {
      agreement: ofBatches.value < agreement.value ? ofBatches : agreement,
      inBatch: isSteady ? undefined : agreementOf({ ...expected, answers: alone }, batched),
    };
  }

  /** Of its answers in batches alone. */
  async recheck(team: Team): Promise<Agreement> {
    return agreementOf(this.expected, await answersOf(team, this.samples, team.batchSize));
  }
}

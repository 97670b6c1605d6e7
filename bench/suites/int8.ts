// What `optimize` gains for encoders and a convolutional network, and what that costs in accuracy.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { markAnswer } from '../../src/tools/measure/squad/score.js';
import { scratchFolder } from '../../src/tools/models/archive/scratch.js';
import { nameOf } from '../../src/tools/optimize/layout.js';
import type { Report } from '../../src/tools/optimize/report.js';
import { dot, parsed } from '../agreement.js';
import { askAll } from '../generators.js';
import { batches, MINILM, miniLm } from '../minilm.js';
import { checkpointOf, exported } from '../models.js';
import { Crew, optimized } from '../optimized.js';
import {
  ctranslate2Choices,
  CTRANSLATE2,
  ctranslate2Library,
  ctranslate2ModelOf,
} from '../peer-files.js';
import { CLOSE_ROUNDS, race, type Findings, type Row } from '../race.js';
import { median } from '../statistics.js';
import { nodeResNet, resNet } from '../resnet.js';
import { Server } from '../servers.js';
import { corpus, SEED, threads } from '../setup.js';
import { randomFrom } from '../texts.js';
import { bestSettings } from '../trial.js';

const SAME_LAYOUT = 'Float32, with the same workers and batches';
const TIMED_QUESTIONS = 32;
const CROPS = 128;

export async function int8(): Promise<Findings> {
  const parts = [
    await embedding(),
    ...(corpus.questions.length > 0 ? [await answering()] : []),
    await classifying(),
  ];
  return {
    rows: parts.flatMap(({ rows }) => rows),
    notes: [parts.flatMap(({ notes }) => notes).join('\n')],
  };
}

const choiceOf = ({ chosen, layout }: Report): string =>
  `\`optimize\` chose ${chosen}, on ${nameOf(layout)}.`;

async function embedding(): Promise<Findings> {
  const report = optimized('minilm', miniLm());
  const bodies = batches.flat().map((inputs) => JSON.stringify({ inputs }));
  const crews = {
    ours: await Crew.start('minilm_optimized', report.out, report.layout),
    full: await Crew.start('minilm', miniLm(), report.layout),
    usual: await Crew.start('minilm_usual', miniLm(), { workers: 1, threads, batchSize: 8 }),
  };
  const choices = [...ctranslate2Choices(), ['run=2', 'run=1', 'run=4', 'run=8']];
  const best = await bestSettings(
    `CTranslate2 ${CTRANSLATE2} int8, MiniLM`,
    choices,
    async (settings) => {
      const candidate = await startPeer(settings);
      const { rate } = await peerAnswers(candidate);
      candidate.stop();
      return rate;
    },
  );
  const peer = await startPeer(best);

  const right = parsed<number[]>((await crews.full.answer(bodies)).answers);
  const cosinesOf = (vectors: number[][]): string => {
    const cosines = vectors.map((vector, at) => dot(vector, right[at]));
    return `${median(cosines).toFixed(4)} at the median and ${Math.min(...cosines).toFixed(4)} at worst`;
  };
  const [ours, theirs] = [
    parsed<number[]>((await crews.ours.answer(bodies)).answers),
    (await peerAnswers(peer)).vectors,
  ];
  const note = `- **MiniLM.** ${choiceOf(report)} Over ${bodies.length} texts, the cosine with float32 is ${cosinesOf(ours)}. CTranslate2's is ${cosinesOf(theirs)}, with \`${best}\`.`;
  const rateOf = (crew: Crew) => async () => (await crew.answer(bodies)).rate;
  const rates = await race(
    'MiniLM in int8',
    {
      ours: rateOf(crews.ours),
      full: rateOf(crews.full),
      usual: rateOf(crews.usual),
      peer: async () => (await peerAnswers(peer)).rate,
    },
    CLOSE_ROUNDS,
  );
  peer.stop();
  await Promise.all(Object.values(crews).map((crew) => crew.stop()));
  const row = (against: string, others: number[], target?: number): Row => ({
    ...{
      work: 'MiniLM, mixed lengths',
      unit: 'texts/s',
      better: 'more',
      ours: rates.ours,
      against,
      theirs: others,
      target,
    },
  });
  return {
    rows: [
      row(SAME_LAYOUT, rates.full, 1.7),
      row('Float32, as `export` writes it', rates.usual),
      row('CTranslate2, int8, as a library', rates.peer, 1.05),
    ],
    notes: [note],
  };
}

function startPeer(settings: string): Promise<Server> {
  const args = [
    ctranslate2Library(),
    ctranslate2ModelOf(MINILM),
    checkpointOf(MINILM),
    ...settings.split(' '),
  ];
  return Server.script(
    'embed_ctranslate2.py',
    args,
    '/',
    JSON.stringify({ batches: batches.slice(0, threads) }),
  );
}

async function peerAnswers(peer: Server): Promise<{ vectors: number[][]; rate: number }> {
  const [answer] = parsed<{ vectors: number[][]; seconds: number }>(
    (await askAll(peer, '', [{ batches }], 1)).answers,
  );
  const { vectors = [], seconds = NaN } = answer ?? {};
  return { vectors, rate: vectors.length / seconds };
}

async function answering(): Promise<Findings> {
  const dir = exported('squad', checkpointOf('distilbert/distilbert-base-cased-distilled-squad'));
  const report = optimized('squad', dir);
  const { questions, paragraphs } = corpus;
  const bodies = questions.map(({ text, paragraph }) =>
    JSON.stringify({ question: text, context: paragraphs[paragraph] }),
  );
  const [ours, full] = [
    await Crew.start('squad_optimized', report.out, report.layout),
    await Crew.start('squad', dir, report.layout),
  ];
  const textsOf = async (crew: Crew): Promise<string[]> =>
    parsed<{ answer: string }>((await crew.answer(bodies)).answers).map(({ answer }) => answer);
  const f1Of = (texts: string[]): string => {
    const marks = texts.map((text, at) => markAnswer(text, questions[at]?.answers ?? [], false).f1);
    return ((100 * marks.reduce((sum, mark) => sum + mark)) / marks.length).toFixed(2);
  };
  const [own, right] = [await textsOf(ours), await textsOf(full)];
  const same = own.filter((text, at) => text === right[at]).length;
  const timed = bodies
    .filter((_, at) => at % Math.floor(bodies.length / TIMED_QUESTIONS) === 0)
    .slice(0, TIMED_QUESTIONS);
  const work = Array.from(
    { length: Math.ceil((report.layout.workers * report.layout.batchSize) / timed.length) },
    () => timed,
  ).flat();
  const row = await raced('DistilBERT SQuAD', 'questions/s', ours, full, work);
  const note = `- **DistilBERT SQuAD.** ${choiceOf(report)} Over ${bodies.length} questions, its F1 is ${f1Of(own)} and float32's ${f1Of(right)}, and ${same} answers are the same.`;
  return { rows: [row], notes: [note] };
}

/** There are only three photos, so `optimize` sees crops of two, and the third gives the others. */
async function classifying(): Promise<Findings> {
  const [first, second, third] = resNet().photos(3) as [Buffer, Buffer, Buffer];
  const samples = scratchFolder();
  for (const [at, crop] of (await cropsOf([first, second])).entries())
    writeFileSync(join(samples, `${at}.jpg`), crop);
  const { dir } = nodeResNet({ batchSize: 8 });
  const report = optimized('resnet', dir, '--samples', samples, '--min-agreement', '0.98');
  if (!report.changed) {
    const tried = report.variants
      .slice(1)
      .map(
        ({ name, speedup, detail }) =>
          `${name} ran ${speedup?.toFixed(2)} times as fast, at an agreement of ${detail}`,
      );
    return {
      rows: [],
      notes: [
        `- **ResNet-50.** None passed at 0.98, so \`optimize\` wrote the original: ${tried.join('; ')}.`,
      ],
    };
  }
  const bodies = await cropsOf([third]);
  const [ours, full] = [
    await Crew.start('resnet_optimized', report.out, report.layout),
    await Crew.start('resnet_full', dir, report.layout),
  ];
  const topsOf = async (crew: Crew): Promise<string[]> =>
    parsed<Record<string, number>>((await crew.answer(bodies)).answers).map(
      (scores) =>
        Object.entries(scores).reduce((best, next) => (next[1] > best[1] ? next : best))[0],
    );
  const [own, right] = [await topsOf(ours), await topsOf(full)];
  const same = own.filter((top, at) => top === right[at]).length;
  const note = `- **ResNet-50.** ${choiceOf(report)} Of ${bodies.length} crops of another photo, ${same} keep their top class.`;
  return {
    rows: [await raced('ResNet-50', 'photos/s', ours, full, bodies.slice(0, 64))],
    notes: [note],
  };
}

async function cropsOf(photos: Buffer[]): Promise<Buffer[]> {
  const [random, crops] = [randomFrom(SEED), new Array<Buffer>()];
  while (crops.length < CROPS) {
    const photo = sharp(photos[crops.length % photos.length]);
    const { width, height } = await photo.metadata();
    const side = Math.floor(Math.min(width, height) * (0.5 + random() / 2));
    const [left, top] = [
      Math.floor(random() * (width - side)),
      Math.floor(random() * (height - side)),
    ];
    crops.push(await photo.extract({ left, top, width: side, height: side }).jpeg().toBuffer());
  }
  return crops;
}

async function raced(
  work: string,
  unit: string,
  ours: Crew,
  full: Crew,
  bodies: (Buffer | string)[],
): Promise<Row> {
  const rates = await race(`${work} in int8`, {
    ours: async () => (await ours.answer(bodies)).rate,
    theirs: async () => (await full.answer(bodies)).rate,
  });
  await Promise.all([ours.stop(), full.stop()]);
  return { work, unit, better: 'more', against: SAME_LAYOUT, target: 1.6, ...rates };
}

// whisper-tiny over HTTP, beside Transformers' pipeline and CTranslate2 as libraries.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../../src/tools/models/archive/scratch.js';
import { checkSame, parsed } from '../agreement.js';
import { Deck } from '../deck.js';
import { askAll, frontendFor, packGenerator } from '../generators.js';
import { checkpointOf, exported } from '../models.js';
import {
  CTRANSLATE2,
  ctranslate2Choices,
  ctranslate2Library,
  ctranslate2ModelOf,
} from '../peer-files.js';
import { race, type Findings, type Row } from '../race.js';
import { Server } from '../servers.js';
import { outputOf, threads } from '../setup.js';
import { bestSettings, type Choices } from '../trial.js';

const [NAME, WHISPER] = ['whisper', 'openai/whisper-tiny'];
const [CLIENTS, CLIPS, MOST_TOKENS] = [8, 16, 64];
const BATCHES = ['batch=8', 'batch=4', 'batch=1'];
const SEARCHES = { greedy: 1, '5 beams': 5 };

type Peer = Server & { settings: string };

interface Heard {
  texts: string[];
  /** Recordings in a second. */
  rate: number;
}

export async function whisper(): Promise<Findings> {
  const checkpoint = checkpointOf(WHISPER);
  const files = recordings();
  const frontend = await frontendFor(packGenerator(NAME, exported(NAME, checkpoint)));
  const ctranslate2 = [`library=${ctranslate2Library()}`, `model=${ctranslate2ModelOf(WHISPER)}`];

  const rows: Row[] = [];
  const table = [
    "| Search | The pipeline's fastest settings | CTranslate2's |",
    '| --- | --- | --- |',
  ];
  for (const [search, beams] of Object.entries(SEARCHES)) {
    const work = `whisper-tiny, ${CLIENTS} clients, ${search}`;
    const peerOf = async (
      title: string,
      args: string[],
      choices: Choices,
      tried: number,
    ): Promise<Peer> => {
      const start = (settings: string): Promise<Server> => {
        const all = [checkpoint, `threads=${threads}`, ...args, ...settings.split(' ')];
        const sample = { files: files.slice(0, threads), beams, most: 2 };
        return Server.script('transcribe.py', all, '/', JSON.stringify(sample));
      };
      const settings = await bestSettings(`${title}, ${work}`, choices, async (own) => {
        const candidate = await start(own);
        const { rate } = await theirs(candidate, files.slice(0, tried), beams);
        candidate.stop();
        return rate;
      });
      return Object.assign(await start(settings), { settings });
    };
    const pipeline = await peerOf('The pipeline', [], [BATCHES], CLIENTS);
    const library = await peerOf(
      `CTranslate2 ${CTRANSLATE2}`,
      ctranslate2,
      [...ctranslate2Choices(), BATCHES],
      CLIPS,
    );

    const { texts } = await theirs(pipeline, files, beams);
    checkSame(work, (await ours(frontend, files, beams)).texts, texts);
    const own = (await theirs(library, files, beams)).texts;
    if (2 * own.filter((text, at) => text.slice(0, 10) === texts[at]?.slice(0, 10)).length < CLIPS)
      throw new Error(`${work}: most of CTranslate2's texts do not begin as the pipeline's do`);

    const rates = await race(work, {
      ours: async () => (await ours(frontend, files, beams)).rate,
      pipeline: async () => (await theirs(pipeline, files, beams)).rate,
      library: async () => (await theirs(library, files, beams)).rate,
    });
    [pipeline, library].forEach((peer) => peer.stop());
    const row = { work, unit: 'recordings/s', better: 'more', ours: rates.ours } as const;
    rows.push(
      { ...row, against: "Transformers' pipeline", theirs: rates.pipeline, target: 2 },
      { ...row, against: 'CTranslate2, float32', theirs: rates.library, target: 1 },
    );
    table.push(`| ${search} | \`${pipeline.settings}\` | \`${library.settings}\` |`);
  }
  frontend.stop();
  return { rows, notes: [table.join('\n')] };
}

/** No contender keeps anything of a recording, so each round has the same ones. */
function recordings(): string[] {
  const [deck, dir] = [new Deck(), scratchFolder()];
  return Array.from({ length: CLIPS }, (_, at) => {
    const [raw, file] = [join(dir, 'raw.wav'), join(dir, `${at}.wav`)];
    outputOf('espeak-ng', '-v', 'en-us', '-s', '150', '-w', raw, '--', deck.next());
    outputOf('ffmpeg', '-v', 'error', '-i', raw, '-ar', '16000', '-t', '30', file);
    return file;
  });
}

async function ours(frontend: Server, files: string[], beams: number): Promise<Heard> {
  const parameters = { language: 'en', num_beams: beams, max_new_tokens: MOST_TOKENS };
  const asks = files.map((file) => ({ inputs: readFileSync(file, 'base64'), parameters }));
  const { answers, perSecond } = await askAll(frontend, NAME, asks, CLIENTS);
  return { texts: parsed<{ text: string }>(answers).map(({ text }) => text), rate: perSecond };
}

async function theirs(peer: Server, files: string[], beams: number): Promise<Heard> {
  const { answers } = await askAll(peer, '', [{ files, beams, most: MOST_TOKENS }], 1);
  const { texts = [], seconds = NaN } =
    parsed<{ texts: string[]; seconds: number }>(answers)[0] ?? {};
  return { texts, rate: texts.length / seconds };
}

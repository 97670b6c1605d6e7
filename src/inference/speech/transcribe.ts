// From a recording to its segments: it is decoded, and then read a window at a time.

import { crc32 } from 'node:zlib';
import type { Cost } from '../../sdk/handler/cost.js';
import { STILL_WORKING } from '../../sdk/handler/stream-result.js';
import { openRecording } from '../audio/recording.js';
import { Spectrogram } from '../audio/spectrogram.js';
import type { Machinery } from '../generation/engine.js';
import { checkLimits } from '../generation/limits.js';
import type { Stated } from '../generation/stated-settings.js';
import { scoredSteps } from '../generation/steps-channel.js';
import type { OnnxModel } from '../onnx/model.js';
import type { Tokenizer } from '../text/tokenizer.js';
import { settingsFor, type Parameters } from './settings.js';
import { spansOf } from './timestamps.js';
import { refuse, type Whisper } from './whisper.js';
import { Window, type Plan } from './window.js';

/** How long a recording is decoded before other requests get a turn. */
const DECODING_MS = 50;

export interface Listener extends Machinery {
  whisper: Whisper;
  /** The graph that makes the frames of a spectrogram. */
  features: OnnxModel;
  tokenizer: Tokenizer;
  stated: Stated;
  /** From the model's files and its config. */
  defaults: Partial<Parameters>;
}

export interface Segment {
  /** The frame at which its window begins. */
  seek: number;
  /** In seconds. */
  start: number;
  end: number;
  /** With the times. */
  ids: number[];
  meanLogprob: number;
  noSpeech: number;
}

export interface Transcript {
  segments: Segment[];
  language: string;
  /** In seconds. */
  duration: number;
}

export type Transcribing = AsyncGenerator<typeof STILL_WORKING, Transcript>;

/**
 * Accepts a request, and gives its work.
 *
 * @param measures Whether each segment gets `meanLogprob` and `noSpeech`.
 * @throws PredictionException with 400
 */
export async function transcription(
  file: Uint8Array,
  parameters: Partial<Parameters>,
  listener: Listener,
  cost: Cost,
  measures = false,
): Promise<() => Transcribing> {
  const { whisper } = listener;
  const settings = settingsFor(listener.stated, parameters);
  const lead = await leadFor(parameters.prompt, listener, cost);
  const planFor = (timestamps: boolean): Plan => {
    const start = [...lead, ...whisper.startFor({ ...parameters, timestamps })];
    const room = whisper.maxLength - start.length;
    const own = settings.max_new_tokens ?? (settings.max_length ?? 0) - start.length;
    if ((parameters.max_new_tokens ?? 0) > room)
      refuse(
        'max_new_tokens',
        `${start.length} of the model's ${whisper.maxLength} positions are taken, so max_new_tokens may be ${room}, not ${own}`,
      );
    return { settings, start, limit: Math.max(1, Math.min(own, room)), timestamps, measures };
  };
  const plan = planFor(parameters.return_timestamps === true);
  const ids = Array<number>(whisper.sourceLength).fill(0);
  const prompt = { ids, typeIds: [], parts: [], truncated: false };
  checkLimits([new Window(prompt, () => [], plan, whisper)], listener.scheduler, listener.limits);
  const recording = await openRecording(file, cost);
  const checksum = scoredSteps.hasSubscribers ? crc32(file) : 0;

  return async function* () {
    const { rate, hop, window: width, bins } = whisper.framing;
    const heard = new Spectrogram(listener.features, whisper.framing);
    let since = performance.now();
    for await (const piece of recording(rate)) {
      await heard.add(piece);
      if (performance.now() - since < DECODING_MS) continue;
      await listener.turns.giveWay();
      cost.checkTime();
      yield STILL_WORKING;
      since = performance.now();
    }
    await heard.end();

    // Only its times say where the next window begins.
    let own = heard.frames > width ? planFor(true) : plan;
    const segments: Segment[] = [];
    for (let seek = 0; seek < heard.frames;) {
      const first = seek;
      const features = () =>
        ({ type: 'float32', dims: [width, bins], data: heard.windowAt(first) }) as const;
      const window = new Window({ ...prompt, features }, () => [checksum, first], own, whisper);
      for await (const isOver of listener.turns.through(
        { sequences: [window], streams: false },
        cost,
      ))
        if (!isOver) yield STILL_WORKING;

      const { spans, covered } = spansOf(window.ids, Math.min(width, heard.frames - seek), whisper);
      const { meanLogprob, noSpeech } = window;
      const timeAt = (frame: number): number => ((first + frame) * hop) / rate;
      for (const { from, to, ids } of spans)
        segments.push({ seek, start: timeAt(from), end: timeAt(to), ids, meanLogprob, noSpeech });
      seek += covered;
      // The language of the first window is that of all.
      own = { ...own, start: window.start };
    }
    return { segments, language: whisper.languageOf(own.start), duration: heard.samples / rate };
  };
}

/** A prompt is text that the recording is taken to follow. Its end may take half of the decoder's room. */
async function leadFor(
  prompt: string | undefined,
  { tokenizer, whisper }: Listener,
  cost: Cost,
): Promise<number[]> {
  if (!prompt?.trim()) return [];
  const markId = tokenizer.idOf('<|startofprev|>') ?? refuse('prompt', 'the model takes no prompt');
  const { ids } = await tokenizer.chargedTo(cost).tokenize(` ${prompt.trim()}`, Infinity);
  const special = ids.find((id) => id >= whisper.firstTimestampId || !tokenizer.spelledTokenOf(id));
  if (special !== undefined)
    refuse('prompt', `prompt holds the special token ${tokenizer.tokenOf(special)}`);
  return [markId, ...ids.slice(1 - Math.floor(whisper.maxLength / 2))];
}

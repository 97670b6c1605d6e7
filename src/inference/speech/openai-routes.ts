// v1/audio/transcriptions and v1/audio/translations

import { deflateSync } from 'node:zlib';
import { expects } from '../../formats/values/expects.js';
import { isRecord } from '../../formats/values/record.js';
import { formFieldsOf } from '../audio/read-audio.js';
import type { Work } from '../generation/engine.js';
import { isEmpty, lacks, readFields, refuse } from '../openai/fields.js';
import type { Route } from '../openai/routes.js';
import { PARAMETERS } from './settings.js';
import { transcription, type Listener, type Segment, type Transcript } from './transcribe.js';

const TEXT_TYPES = { text: 'text/plain', srt: 'text/plain', vtt: 'text/vtt' };

const RULES = {
  language: PARAMETERS.language,
  prompt: PARAMETERS.prompt,
  temperature: expects.number(0, 1),
  response_format: expects.oneOf('json', 'text', 'verbose_json', 'srt', 'vtt'),
  timestamp_granularities: expects.rule<unknown>('["segment"], since words get no times', (value) =>
    [value].flat().every((kind) => kind === 'segment'),
  ),
  num_beams: PARAMETERS.num_beams,
  seed: PARAMETERS.seed,
};
const IDLE = { stream: (value: unknown) => value === false, include: isEmpty };

type Spelled = Segment & { text: string };

export const audioRoute =
  (task: 'transcribe' | 'translate'): Route<Listener, Work, unknown> =>
  async (input, listener, context, idx) => {
    const processor = context.requestProcessor?.[idx];
    const file = processor?.parameters.find(({ name }) => name === 'file')?.value;
    if (!file && isRecord(input) && 'file' in input)
      refuse('file', 'file must be sent in a form, as multipart/form-data');
    const form = formFieldsOf(processor, ['language', 'prompt', 'response_format']);
    const { response_format: format = 'json', ...given } = readFields(form, RULES, IDLE);
    const parameters = {
      language: listener.whisper.forcedLanguage,
      ...listener.defaults,
      ...given,
      task,
      return_timestamps: format !== 'json' && format !== 'text',
    };
    const cost = context.costOf(idx);
    const isVerbose = format === 'verbose_json';
    const run = await transcription(file ?? lacks('file'), parameters, listener, cost, isVerbose);
    if (format !== 'json' && !isVerbose)
      context.setResponseContentType(idx, `${TEXT_TYPES[format]}; charset=utf-8`);

    return {
      prepared: async function* () {
        const transcript = yield* run();
        const segments = await spelled(transcript, listener);
        if (format === 'srt' || format === 'vtt') return subtitles(segments, format);
        const text = segments
          .map((segment) => segment.text)
          .join('')
          .trim();
        if (format === 'text') return `${text}\n`;
        const { language, duration } = transcript;
        const usage = { type: 'duration', seconds: Math.ceil(duration) };
        if (!isVerbose) return { text, usage };
        const temperature = parameters.temperature ?? 0;
        const described = segments.map((one, id) => describe(one, id, temperature));
        return { task, language, duration, text, segments: described, usage };
      },
    };
  };

/** Those that hold words. A window can be longer than the recording, and no time is. */
async function spelled({ segments, duration }: Transcript, listener: Listener): Promise<Spelled[]> {
  const { tokenizer, whisper } = listener;
  const all = segments.map(async (segment) => ({
    ...segment,
    start: Math.min(segment.start, duration),
    end: Math.min(segment.end, duration),
    text: await tokenizer.decode(segment.ids.filter((id) => id < whisper.firstTimestampId)),
  }));
  return (await Promise.all(all)).filter(({ text }) => text.trim() !== '');
}

function describe(segment: Spelled, id: number, temperature: number): object {
  const { seek, start, end, text, ids: tokens } = segment;
  const bytes = Buffer.from(text.trim());
  return {
    ...{ id, seek, start, end, text, tokens, temperature },
    avg_logprob: segment.meanLogprob,
    compression_ratio: bytes.length / deflateSync(bytes).length,
    no_speech_prob: segment.noSpeech,
  };
}

function subtitles(segments: Spelled[], format: 'srt' | 'vtt'): string {
  const isSrt = format === 'srt';
  const clock = (seconds: number): string =>
    new Date(Math.round(seconds * 1000))
      .toISOString()
      .slice(11, 23)
      .replace('.', isSrt ? ',' : '.');
  const cues = segments.map(({ start, end, text }, index) => {
    // An empty line would end the cue, and an arrow would begin one.
    const line = text
      .trim()
      .replace(/\s*\n\s*/g, '\n')
      .replace(/-{2,}>/g, '->');
    const words = isSrt ? line : line.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
    return `${isSrt ? `${index + 1}\n` : ''}${clock(start)} --> ${clock(end)}\n${words}\n\n`;
  });
  return (isSrt ? '' : 'WEBVTT\n\n') + cues.join('');
}

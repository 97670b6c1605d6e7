// What a Whisper checkpoint's files say: how it hears, and the tokens that steer it.

import { CHECKPOINT_CONFIG, LANGUAGE_NAMES } from '../../formats/model-dir/companions.js';
import type { ModelFiles } from '../../formats/model-dir/unsupported.js';
import { isRecord } from '../../formats/values/record.js';
import { FieldError } from '../../sdk/handler/errors.js';
import type { Framing } from '../audio/spectrogram.js';
import type { Stated } from '../generation/stated-settings.js';

export const EXTRACTOR_CONFIG = 'preprocessor_config.json';

/** Stands in a start for the language, until that has been detected. */
export const DETECTED = -1;

export interface Wish {
  language?: string;
  task?: 'transcribe' | 'translate';
  timestamps: boolean;
}

const idsIn = (table: unknown): Map<string, number> =>
  new Map(Object.entries(isRecord(table) ? (table as Record<string, number>) : {}));

export class Whisper {
  readonly framing: Framing;
  /** How many positions the encoder gives for a window, and how many the decoder has. */
  readonly sourceLength: number;
  readonly maxLength: number;
  readonly startId: number;
  readonly noTimestampsId: number | undefined;
  /** It stands for 0 s. All later ids are times too. */
  readonly firstTimestampId: number;
  readonly latestFirstTimestamp: number;
  /** By token, such as `<|en|>`. Empty for a model that knows only English. */
  readonly languageIds: Map<string, number>;
  private readonly taskIds: Map<string, number>;
  private readonly forcedIds: (number | null)[];
  /** By name. The first name of a code is its usual one. */
  private readonly codes: Map<string, unknown>;

  constructor(files: ModelFiles, stated: Stated) {
    const [config, extractor] = [files.json(CHECKPOINT_CONFIG), files.json(EXTRACTOR_CONFIG)];
    const valueOf = (name: string): unknown => stated.get(name)?.value;
    const count = (file: string, name: string): number => {
      const value = (file === CHECKPOINT_CONFIG ? config : extractor)[name];
      if (Number.isInteger(value)) return value as number;
      throw new Error(`A speech model needs ${name} in its ${file}. Write the model with export.`);
    };
    const [rate, hop] = [
      count(EXTRACTOR_CONFIG, 'sampling_rate'),
      count(EXTRACTOR_CONFIG, 'hop_length'),
    ];
    this.framing = {
      rate,
      hop,
      width: count(EXTRACTOR_CONFIG, 'n_fft'),
      bins: count(EXTRACTOR_CONFIG, 'feature_size'),
      window: (count(EXTRACTOR_CONFIG, 'chunk_length') * rate) / hop,
    };
    this.sourceLength = count(CHECKPOINT_CONFIG, 'max_source_positions');
    this.maxLength = count(CHECKPOINT_CONFIG, 'max_target_positions');
    this.startId = Number(
      valueOf('decoder_start_token_id') ?? count(CHECKPOINT_CONFIG, 'decoder_start_token_id'),
    );
    this.noTimestampsId = valueOf('no_timestamps_token_id') as number | undefined;
    this.firstTimestampId = (this.noTimestampsId ?? count(CHECKPOINT_CONFIG, 'vocab_size')) + 1;
    this.latestFirstTimestamp = Number(valueOf('max_initial_timestamp_index') ?? Infinity);
    this.languageIds = idsIn(valueOf('lang_to_id'));
    this.taskIds = idsIn(valueOf('task_to_id'));
    const forced = (valueOf('forced_decoder_ids') ?? config.forced_decoder_ids ?? []) as [
      number,
      number | null,
    ][];
    this.forcedIds = forced[0]?.[0] === 1 ? forced.map(([, id]) => id) : [];
    this.codes = new Map(Object.entries(files.json(LANGUAGE_NAMES)));
  }

  /** Of one step of a timestamp. */
  get seconds(): number {
    return (this.framing.window * this.framing.hop) / this.framing.rate / this.sourceLength;
  }

  /** The one that the checkpoint's forced tokens name, if any. */
  get forcedLanguage(): string | undefined {
    return [...this.languageIds].find(([, id]) => id === this.forcedIds[0])?.[0];
  }

  /**
   * What the decoder begins with, as in Transformers.
   *
   * @throws PredictionException with 400
   */
  startFor({ language, task, timestamps }: Wish): number[] {
    const { languageIds, taskIds, noTimestampsId } = this;
    if (timestamps && noTimestampsId === undefined)
      refuse(
        '',
        "the model's generation_config.json has no no_timestamps_token_id, so it gives no times, and takes only one window of audio",
      );
    let ids: (number | null)[] = [...this.forcedIds];
    if (languageIds.size === 0) {
      if (task === 'translate')
        refuse('task', 'the model has no task_to_id, so it does not translate');
      if (language !== undefined && this.codeOf(language) !== 'en')
        refuse('language', 'the model has no lang_to_id, so its language cannot be chosen');
    } else if (language === undefined && task === undefined) {
      ids[0] ??= DETECTED;
    } else {
      const taskId =
        taskIds.get(task ?? 'transcribe') ?? refuse('task', 'the model has no task_to_id');
      ids = [language === undefined ? DETECTED : this.idOfLanguage(language), taskId];
    }
    if (ids.at(-1) === noTimestampsId) ids.pop();
    if (!timestamps) ids.push(noTimestampsId ?? null);
    return [this.startId, ...ids.filter((id) => id !== null)];
  }

  /** The name of the language that a start asks for. */
  languageOf(start: readonly number[]): string {
    const [token = 'en'] = [...this.languageIds].find(([, id]) => start.includes(id)) ?? [];
    const code = this.codeOf(token);
    return [...this.codes].find(([, known]) => known === code)?.[0] ?? code;
  }

  private codeOf(language: string): string {
    const name = language.toLowerCase().replace(/^<\|(.*)\|>$/, '$1');
    return (this.codes.get(name) as string | undefined) ?? name;
  }

  private idOfLanguage(language: string): number {
    const codes = (): string =>
      [...this.languageIds.keys()].map((token) => this.codeOf(token)).join(', ');
    return (
      this.languageIds.get(`<|${this.codeOf(language)}|>`) ??
      refuse(
        'language',
        `the model does not know the language ${JSON.stringify(language)}. It knows ${codes()}`,
      )
    );
  }
}

export function refuse(field: string, complaint: string): never {
  const blamed = field ? 'parameter' : 'input';
  throw new FieldError(`Invalid ${blamed}: ${complaint}`, field || undefined, 'invalid_value');
}

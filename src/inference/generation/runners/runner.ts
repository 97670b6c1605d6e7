import type { Tensor } from '../../../formats/tensor/tensor.js';
import type { Encoding } from '../../text/tokenizer.js';
import type { Cache, CacheLayout } from '../cache/cache.js';
import type { Seat } from '../cache/seat.js';
import type { Scores } from '../strategies/strategy.js';

/** What one sequence has the decoder read in a step. */
export interface Feed {
  seat: Seat;
  /** For each of the seat's rows. Only a lone row has more than one. */
  ids: readonly (readonly number[])[];
  /** After how many of each row's last ids the scores are needed. */
  wanted: number;
}

/** What a model is asked. A recording has `features`, and its ids only count the encoder's positions. */
export type Prompt = Encoding & { features?: () => Tensor };

/** A prompt for the encoder. */
export interface Source {
  seat: Seat;
  prompt: Prompt;
}

/** Work that is done in runs. One that fails leaves the cache as it was. */
export interface Stage<Item, Result> {
  /** Sorts the items into those that share a run. */
  plan<Planned extends Item>(items: readonly Planned[], cache: Cache): Planned[][];
  run(items: readonly Item[]): Promise<Result>;
}

/** Runs one kind of graph, and puts what it computes into the seats. */
export interface Runner {
  readonly layout: CacheLayout;
  /** How many tokens the model scores, if its graph says. */
  readonly vocabulary: number | undefined;
  /** How many tokens of prompts it reads in a step. Undefined if it can read a prompt only whole. */
  readonly chunk: number | undefined;
  /** Whether it can score several tokens of a row in one run. */
  readonly speculates: boolean;
  readonly encoder: Stage<Source, void> | undefined;
  /** Gives each feed its wanted scores, row by row. They last until the next run. */
  readonly decoder: Stage<Feed, Scores[][]>;
}

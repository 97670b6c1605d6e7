// What the catalogue knows of a task. No other code, the Python side included, keeps a list of tasks.

import type { LimitedUnit } from '../src/formats/model-dir/cost-limits.js';
import type { ModelConfig } from '../src/formats/model-dir/model-config.js';
import type { Inspection } from '../src/formats/model-dir/unsupported.js';
import type { Proof } from './proofs/proof.js';

export interface Task {
  /** The built-in's name, as a manifest gives it. */
  handler: string;
  /** Lazy, so that no model pays for another's libraries. */
  load: () => Promise<Record<string, unknown>>;
  /** Whether an ONNX model is for this task. The first record that says so wins. */
  fits: (graph: Graph) => boolean;
  /** The task whose graph this one runs, if it has none of its own. A model is exported as for that. */
  graphOf?: Task;
  /** Absent where no Hugging Face checkpoint has this task. */
  checkpoint?: CheckpointTask;
  reads: Input;
  /** The units in which its handler counts each request's cost, before the work. A test holds it to each. */
  cost: readonly [LimitedUnit, ...LimitedUnit[]];
  /** The files beside the model that the handler reads, other than those of its input. */
  companions: readonly string[];
  /** Finds the settings in those files that are not implemented. */
  inspection?: () => Promise<Inspection>;
  /** What `export` writes into the model's config. */
  config: ModelConfig;
  /** A text body that the handler answers, for `check` and the curl lines that the servers print. */
  sample?: string;
  /** How `export` proves it, where its input's proof does not suit. */
  proof?: () => Promise<Proof>;
  /** How two of its answers are compared. */
  comparison: Comparison;
  /** What `optimize` counts, to say how far a variant's answers are the model's own. Without it, `optimize` refuses. */
  measure?: Measure;
  /** Whether the model with this `config.json` serves OpenAI's routes. */
  servesOpenAi?: (config: Record<string, unknown>) => boolean;
  /** For a versioned bundle's `model.assets`: mead-baseline's name for the task, where it has one. */
  signatureName?: string;
  answersWithLabels?: boolean;
}

/** The part of a record that the exporter's Python side receives, beside `reads`. */
export interface CheckpointTask {
  /** Hugging Face's name for the task, which `--task` takes too. */
  name: string;
  /** How the names of its architectures end. The longest ending that matches decides. */
  architectures: readonly string[];
  /** What `is_encoder_decoder` must be, where that matters. */
  encoderDecoder?: boolean;
  /** A folder that shows the task, whatever the architecture. */
  marker?: string;
  /** Whether the graph is exported with a cache of keys and values. */
  cached?: boolean;
}

/** A kind of request, and what reading it takes. */
export interface Input {
  kind: 'tensors' | 'text' | 'images' | 'audio';
  /** The libraries that are not bundled, which a standalone archive must carry. */
  libraries: readonly string[];
  companions: readonly string[];
  /** Finds the settings in those files that are not implemented. */
  inspection?: () => Promise<Inspection>;
  /** The proof of a task whose requests and answers are just its pipeline's. */
  proof?: () => Promise<Proof>;
  /** Without one of these files the model cannot load. */
  needs?: { oneOf: readonly string[]; description: string };
}

/** An ONNX model's signature, with its `config.json` for where that is not enough. */
export interface Graph {
  /** Whether an input's name starts with this. */
  takes(prefix: string): boolean;
  /** Whether it has any of these outputs. */
  gives(...names: string[]): boolean;
  /** Whether `config.json` names an architecture of the record that asks. */
  hasOwnArchitecture(): boolean;
  /** Whether the first output looks like scores for classes, and not like an embedding. */
  givesScores(): boolean;
  inputRanks: readonly (number | undefined)[];
  /** Of the first output. */
  outputRank: number | undefined;
}

/**
 * - `numbers`: the same structure, with each number within the tolerance.
 * - `ranking`: the same, but entries whose scores are within the tolerance may swap places.
 * - `cosine`: each vector points the same way.
 * - `boxes`: each detection has a match, in any order.
 * - `pixels`: each pixel has the same class, but for near ties.
 */
export type Comparison = (typeof COMPARISONS)[number];
export const COMPARISONS = ['numbers', 'ranking', 'cosine', 'boxes', 'pixels'] as const;

/** docs/reference/optimize.md says what each counts. */
export type Measure =
  | 'cosine'
  | 'top labels'
  | 'top tokens'
  | 'entities'
  | 'answers'
  | 'next tokens'
  | 'detections'
  | 'pixels'
  | 'numbers';

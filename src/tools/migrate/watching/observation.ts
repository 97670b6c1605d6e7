// What a Python handler was seen to do with one request.

import { decodeBody } from '../../../formats/values/media.js';
import type { Tensors } from '../../../inference/onnx/model.js';
import type { Sample } from '../../compare/samples.js';

export type Path = (string | number)[];

export interface Call {
  kind: 'module' | 'session' | 'generate';
  /** Models are numbered in the order of their first use. */
  model: number;
  /** Its class. */
  name: string;
  isCausal: boolean;
  inputs: Tensors;
  outputs: Tensors;
  /** Of `generate`, after its arguments were laid over the model's own. */
  settings: Record<string, unknown>;
}

export interface Probe extends Sample {
  /** Set where this worker is known to answer otherwise. A difference is then reported, and stops nothing. */
  isSoft?: boolean;
  /** Whether a generator should write its own text for it. Others get a made-up one, which takes no time. */
  isRun?: boolean;
  /** The handler's own word that stood in the made-up text. */
  mark?: string;
}

export interface Observation {
  request: Probe;
  /** A probe is a request of our making. In a staged one, the model's outputs are of our making too. */
  kind: 'sample' | 'probe' | 'staged';
  status: number;
  error?: string;
  body: Buffer;
  /** Whether the handler returned a string. */
  isText: boolean;
  headers: Record<string, string>;
  calls: Call[];
  /** By torchvision's names. */
  transforms: { name: string; arguments: unknown[] }[];
  /** The means and deviations that fit the last picture to the model's input. */
  statistics: [number[], number[]] | null;
  /** `maxLength` is null where the tokenizer was not told to cut. */
  tokenized: { texts: string[]; maxLength: number | null }[];
  /** Each field of the JSON body that was asked for, with the default that came with the question. */
  fields: { path: Path; usual: boolean | number | string | object | null }[];
  /** Each object of the JSON body whose fields were all gone through, as `**` does. */
  spreads: Path[];
  /** Whether an exception passed through its code. */
  hasRaised: boolean;
  /** Set for a probe whose exception it caught and answered without the model. That counts as a failure. */
  caughtAs?: number;
  lost: string[];
  /** What it did that no generated handler does. */
  unmatched: string[];
}

/** What is known of a handler besides its requests. */
export interface Description {
  /** The nearest of TorchServe's own classes that it extends. */
  stockClass: string | null;
  ownSteps: string[];
  explains: boolean;
  attributes: { threshold: unknown; ngrams: unknown };
  constants: (string | number)[];
  /** As `file:line`. */
  unreached: string[];
}

export const isAnswered = ({ status }: Observation): boolean => status < 300;

/** Whether it was answered with the model's help. */
export const isComputed = (seen: Observation): boolean => isAnswered(seen) && seen.calls.length > 0;

/** Whether the forms have to give what it gave. */
export const isBinding = (seen: Observation): boolean => isComputed(seen) && !seen.request.isSoft;

/** The request as a handler on this worker gets it. */
export const bodyOf = ({ request }: Observation): unknown =>
  decodeBody(request.contentType, request.body);

/** Each field that was ever asked for, once. */
export function fieldsOf(observations: readonly Observation[]): Observation['fields'] {
  const fields = new Map<string, Observation['fields'][number]>();
  for (const field of observations.flatMap((seen) => seen.fields)) {
    const key = JSON.stringify(field.path);
    if ((fields.get(key)?.usual ?? null) === null) fields.set(key, field);
  }
  return [...fields.values()];
}

export function spreadsOf(observations: readonly Observation[]): Path[] {
  const paths = observations.flatMap(({ spreads }) => spreads);
  return [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];
}

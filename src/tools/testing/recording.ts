// What a Python handler was seen to do, as `migrate` writes it beside a project's tests.

import { inspect } from 'node:util';
import {
  elementAt,
  isTensor,
  TYPED_ARRAYS,
  type Tensor,
  type TypedArray,
} from '../../formats/tensor/tensor.js';
import { readJsonObject } from '../../formats/values/json-file.js';
import { parseJson } from '../../formats/values/json-read.js';
import { stringifyJson } from '../../formats/values/json-write.js';
import { decodeBody } from '../../formats/values/media.js';
import { isRecord } from '../../formats/values/record.js';
import type { Tensors } from '../../inference/onnx/model.js';

const FORMAT = 1;

export interface RecordedCase {
  name: string;
  /** False for a request that `migrate` made up. */
  isSample: boolean;
  /** True if `outputs` did not come from the model, but were put in their place. */
  isStaged: boolean;
  /** True if it was answered without the model. */
  isShortcut?: boolean;
  /** The request as it was sent. */
  bytes: Buffer;
  contentType: string;
  /** The request as a handler gets it. */
  body: unknown;
  /** What the model was given, and what it gave. */
  feeds: Tensors;
  outputs: Tensors;
  /** For a generator: its request, and the ids of each text that it gave. */
  generation: { inputs: string; parameters: Record<string, unknown> };
  sequences: number[][];
  /** The response, parsed if it is JSON. */
  answer: unknown;
}

export interface Parameter {
  name: string;
  contentType: string;
  body: Buffer;
}

export type CaseToWrite = Partial<
  Pick<RecordedCase, 'isShortcut' | 'feeds' | 'outputs' | 'generation' | 'sequences'>
> & {
  name: string;
  isSample: boolean;
  isStaged: boolean;
  parameters: Parameter[];
  answer: Buffer;
};

type Stored = { type: Exclude<Tensor['type'], 'string'>; dims: number[]; base64: string };

const eachOf = <From, To>(
  all: Record<string, From> = {},
  change: (one: From) => To,
): Record<string, To> =>
  Object.fromEntries(Object.entries(all).map(([name, one]) => [name, change(one)]));

export function recordingText(cases: readonly CaseToWrite[]): string {
  const stored = ({ type, dims, data }: Tensor): object => {
    const { buffer, byteOffset, byteLength } = data as TypedArray;
    return { type, dims, base64: Buffer.from(buffer, byteOffset, byteLength).toString('base64') };
  };
  const lines = cases.map(({ parameters, feeds, outputs, answer, ...rest }) =>
    JSON.stringify({
      ...rest,
      answer: answer.toString(),
      parameters: parameters.map(({ body, ...named }) => ({
        ...named,
        base64: body.toString('base64'),
      })),
      feeds: eachOf(feeds, stored),
      outputs: eachOf(outputs, stored),
    }),
  );
  return `{"format": ${FORMAT}, "cases": [\n${lines.join(',\n')}\n]}\n`;
}

export function readRecording(path: string): RecordedCase[] {
  const { format, cases } = readJsonObject(path);
  if (format !== FORMAT || !Array.isArray(cases))
    throw new Error(`${path} is not a recording of format ${FORMAT}, as migrate writes it`);
  type Line = Omit<RecordedCase, 'feeds' | 'outputs' | 'answer'> &
    Record<'feeds' | 'outputs', Record<string, Stored>> & {
      answer: string;
      parameters: (Omit<Parameter, 'body'> & { base64: string })[];
    };
  const tensorOf = ({ type, dims, base64 }: Stored): Tensor =>
    tensorFromBytes(type, dims, Buffer.from(base64, 'base64'));
  return (cases as Line[]).map(({ parameters, feeds, outputs, answer, ...rest }) => {
    const sent = parameters.map(({ base64, ...named }) => ({
      ...named,
      bytes: Buffer.from(base64, 'base64'),
    }));
    const row = Object.fromEntries(
      sent.map(({ name, contentType, bytes }) => [name, decodeBody(contentType, bytes)]),
    );
    return {
      ...rest,
      bytes: sent[0]?.bytes ?? Buffer.alloc(0),
      contentType: sent[0]?.contentType ?? '',
      body: 'body' in row ? row.body : row,
      feeds: eachOf(feeds, tensorOf),
      outputs: eachOf(outputs, tensorOf),
      answer: jsonOrText(answer),
    };
  });
}

export function tensorFromBytes(type: Stored['type'], dims: number[], bytes: Uint8Array): Tensor {
  return { type, dims, data: new TYPED_ARRAYS[type](Uint8Array.from(bytes).buffer) };
}

function jsonOrText(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

/**
 * Where a stage's result first departs from the recorded one. Undefined if it does not.
 *
 * @param tolerance How far a number may lie, or what share of its size if that is above 1.
 */
export function differenceFrom(
  recorded: unknown,
  actual: unknown,
  tolerance = 1e-4,
): string | undefined {
  const hasTensors = isRecord(recorded) && Object.values(recorded).some(isTensor);
  const isBody = typeof actual === 'string' || actual instanceof Uint8Array;
  const value = hasTensors
    ? actual
    : jsonOrText(isBody ? Buffer.from(actual).toString() : stringifyJson(actual ?? null));
  return walk(recorded, value, '$', tolerance);
}

function walk(
  recorded: unknown,
  actual: unknown,
  path: string,
  tolerance: number,
): string | undefined {
  const shown = (value: unknown): string =>
    isTensor(value)
      ? `${value.type}[${value.dims.join(', ')}]`
      : inspect(value, {
          depth: 1,
          maxArrayLength: 6,
          maxStringLength: 100,
          breakLength: Infinity,
        });
  const differs = (): string =>
    `at ${path}, Python has ${shown(recorded)}, and this has ${shown(actual)}`;
  if (typeof recorded === 'number' && typeof actual === 'number')
    return isNear(recorded, actual, tolerance) ? undefined : differs();
  if (isTensor(recorded)) {
    if (!isTensor(actual) || shown(recorded) !== shown(actual)) return differs();
    const slack = recorded.type.startsWith('float') ? tolerance : 0;
    for (let at = 0; at < recorded.data.length; at++) {
      const [one, other] = [Number(elementAt(recorded, at)), Number(elementAt(actual, at))];
      if (!isNear(one, other, slack)) return walk(one, other, `${path}.data[${at}]`, slack);
    }
    return undefined;
  }
  if (typeof recorded !== 'object' || typeof actual !== 'object' || !recorded || !actual)
    return recorded === actual ? undefined : differs();
  if (Array.isArray(recorded) !== Array.isArray(actual)) return differs();
  for (const key of new Set([...Object.keys(recorded), ...Object.keys(actual)])) {
    const next = Array.isArray(recorded) ? `${path}[${key}]` : `${path}.${key}`;
    const found = walk(Reflect.get(recorded, key), Reflect.get(actual, key), next, tolerance);
    if (found) return found;
  }
  return undefined;
}

/** Two whole numbers must be equal, as ids and counts are. */
function isNear(one: number, other: number, tolerance: number): boolean {
  if (Object.is(one, other) || (Number.isInteger(one) && Number.isInteger(other)))
    return Object.is(one + 0, other + 0);
  return Math.abs(one - other) <= tolerance * Math.max(1, Math.abs(one));
}

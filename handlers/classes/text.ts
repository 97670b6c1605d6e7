// Twins of TorchServe's handlers for text. Python's know only a vocabulary of words; these also take
// the Hugging Face tokenizer that `text_classifier` does.

import { toFloat32, unstack, type Tensor } from '../../src/formats/tensor/tensor.js';
import { toTensor } from '../../src/formats/tensor/to-tensor.js';
import { isRecord } from '../../src/formats/values/record.js';
import { BaseHandler, checkRowsOf } from '../../src/inference/onnx/base-handler.js';
import { ownLabels } from '../../src/inference/onnx/labels.js';
import { floatsOf } from '../../src/inference/onnx/model.js';
import { readModelJson } from '../../src/inference/onnx/model-json.js';
import { softmax } from '../../src/inference/onnx/scores.js';
import { loadTokenizer } from '../../src/inference/text/load-tokenizer.js';
import { ignoresPadding } from '../../src/inference/text/positions.js';
import { encoderRuns } from '../../src/inference/text/run-encoder.js';
import type { Encoding, Tokenizer } from '../../src/inference/text/tokenizer.js';
import { asText } from '../../src/sdk/handler/body.js';
import type { Context } from '../../src/sdk/handler/context.js';
import type { RequestData } from '../../src/sdk/handler/define.js';
import { invalidInput } from '../../src/sdk/handler/errors.js';
import { inputOf } from '../../src/sdk/handler/input.js';
import { occludeTokens } from '../parts/occlusion.js';
import * as english from './english.js';
import { explainEach } from './explain-each.js';
import { mapClassToLabel } from './class-labels.js';

const VOCABULARY = 'source_vocab.json';

export class TextHandler extends BaseHandler {
  /** Each word's id, if the model has a `source_vocab.json`. */
  sourceVocab: Map<string, number> | null = null;
  /** The id of any other word, if that file gives one. */
  unknownId: number | undefined;
  /** The model's Hugging Face tokenizer, if it has no such file. */
  tokenizer: Tokenizer | null = null;

  override async initialize(context: Context): Promise<void> {
    await super.initialize(context);
    const labels = ownLabels(context.modelDir) as Record<string, string>;
    if (Object.keys(labels).length > 0) this.mapping ??= labels;
    const file = readModelJson(context, VOCABULARY);
    if (Object.keys(file).length === 0) {
      this.tokenizer = await loadTokenizer(
        context,
        Number(this.model.inputs[0]?.dims[1]) || Infinity,
      );
      return;
    }
    const { words, unknown } = file;
    if (!isRecord(words) || ![unknown ?? 0, ...Object.values(words)].every(Number.isInteger))
      throw new Error(`${VOCABULARY} must be as in {"words": {"the": 1}, "unknown": 0}`);
    this.sourceVocab = new Map(Object.entries(words as Record<string, number>));
    this.unknownId = (unknown as number | null) ?? undefined;
  }

  removeHtmlTags(text: string): string {
    return english.removeHtmlTags(text);
  }

  expandContractions(text: string): string {
    return english.expandContractions(text);
  }

  removeAccentedCharacters(text: string): string {
    return english.removeAccentedCharacters(text);
  }

  removePunctuation(text: string): string {
    return english.removePunctuation(text);
  }

  tokenize(text: string): string[] {
    return english.wordsOf(text);
  }
}

/** With a vocabulary of words, `tokens` are what the ids stand for. */
type Prepared = Encoding & { tokens?: string[] };

export class TextClassifier extends TextHandler {
  ngrams = 2;

  /** Gives an encoding for each request. */
  override preprocess(data: RequestData[]): Promise<unknown> {
    return Promise.all(data.map((row, idx) => encodingOf(this, row, idx)));
  }

  /** Gives `[batch, classes]`. */
  override async inference(data: unknown): Promise<unknown> {
    return toTensor(await scoresOf(this, data as Prepared[]), 'float32');
  }

  override postprocess(data: unknown): unknown {
    const probs = unstack(data as Tensor).map((row) => softmax(toFloat32(row)));
    return mapClassToLabel(probs, this.mapping);
  }

  override explainHandle(encodings: unknown, rawData: RequestData[]): unknown {
    const own = (encodings as Prepared[]).map((encoding) => [encoding]);
    return explainEach(this, own, rawData);
  }

  /** By occlusion. It is called for each request, with a list of that one encoding. */
  override getInsights(encodings: unknown, _: unknown, target: unknown, idx = 0): unknown {
    const cost = this.context.costOf(idx);
    const explained = (encodings as Prepared[]).map(async (encoding) => {
      const facts = { unknownId: this.unknownId, padId: 0 };
      const names = this.tokenizer ?? { facts, tokenOf: String };
      const occlusion = occludeTokens(encoding, names, target, cost);
      const { importances, words } = occlusion.answer(await scoresOf(this, occlusion.encodings));
      return { importances, words: encoding.tokens ?? words };
    });
    return Promise.all(explained);
  }
}

/** A text is read before the batch is formed, and used in it. */
const encodings = new WeakMap<object, Promise<Prepared>>();

function encodingOf(handler: TextClassifier, row: RequestData, idx: number): Promise<Prepared> {
  const encoding = encodings.get(row) ?? encode(handler, row, idx);
  if (typeof row === 'object' && row) encodings.set(row, encoding);
  return encoding;
}

async function encode(handler: TextClassifier, row: RequestData, idx: number): Promise<Prepared> {
  const { context, tokenizer, sourceVocab, unknownId } = handler;
  const [text, cost] = [asText(inputOf(row, context)), context.costOf(idx)];
  if (tokenizer) return tokenizer.chargedTo(cost).encode(text);

  cost.check('textLength', text.length, 'Send a shorter text');
  const expanded = handler.expandContractions(handler.removeHtmlTags(text).toLowerCase());
  const words = handler.tokenize(
    handler.removePunctuation(handler.removeAccentedCharacters(expanded)),
  );
  if (words.length === 0) invalidInput('the text has no words');
  cost.add('tokens', words.length * handler.ngrams, 'Send a shorter text');
  const tokens = english.ngramsOf(words, handler.ngrams);
  const ids = tokens.map(
    (token) =>
      sourceVocab?.get(token) ?? unknownId ?? invalidInput(`"${token}" is not in the vocabulary`),
  );
  return { ids, typeIds: [], parts: [{ start: 0, length: ids.length }], truncated: false, tokens };
}

async function scoresOf(handler: TextClassifier, texts: Encoding[]): Promise<Float32Array[]> {
  const { model, tokenizer, context } = handler;
  const [output, scores] = [model.outputs[0]?.name ?? '', new Array<Float32Array>()];
  const cost = context.costOf(0);
  if (tokenizer) {
    const { padId, padsLeft } = tokenizer.facts;
    const mayPad = ignoresPadding(configOf(handler), padsLeft, true);
    const items = texts.map((encoding, at) => ({
      encoding,
      take: (outputs: Record<string, Tensor>) => (scores[at] = floatsOf(outputs, output).slice()),
    }));
    await cost.deadline.inSlices(encoderRuns(model, items, padId, [output], mayPad), false);
    return scores;
  }
  // The model takes a text's ids, and the offset at which it starts.
  const [{ name = '' } = {}, offsets] = model.inputs;
  for (const { ids } of texts) {
    cost.checkTime();
    const feeds = {
      [name]: toTensor(ids, 'int64'),
      ...(offsets && { [offsets.name]: toTensor([0], 'int64') }),
    };
    scores.push(floatsOf(await model.run(feeds, [output]), output));
  }
  return scores;
}

const configs = new WeakMap<TextClassifier, Record<string, unknown>>();

function configOf(handler: TextClassifier): Record<string, unknown> {
  const config = configs.get(handler) ?? readModelJson(handler.context, 'config.json');
  configs.set(handler, config);
  return config;
}

checkRowsOf(TextClassifier, (handler, row, idx) => encodingOf(handler, row, idx).then(() => ''));

// A question and a context in, the span of the context that answers it out.

import { expects, invalidInput, type Cost } from 'torchserve-node';
import { floatsOf, softmax, topK } from 'torchserve-node/onnx';
import {
  defineEncoder,
  slicerOf,
  textOf,
  type EncoderRequest,
  type Encoding,
  type Tokenizer,
  type Tokens,
} from 'torchserve-node/text';

const MAX_WINDOWS = 512;

const PARAMETERS = {
  top_k: expects.whole(1, 1000),
  max_answer_len: expects.whole(1),
  max_seq_len: expects.whole(8),
  max_question_len: expects.whole(1),
  doc_stride: expects.whole(0),
  handle_impossible_answer: expects.boolean,
  align_to_words: expects.boolean,
  return_logits: expects.boolean,
};

type Parameters = {
  [Name in keyof typeof PARAMETERS]: (typeof PARAMETERS)[Name] extends typeof expects.boolean
    ? boolean
    : number;
};

/** The question, and the context's tokens from `offset` on. */
type Window = Encoding & { offset: number };

/** A context, as it was read for one question. */
interface Passage {
  slice: ReturnType<typeof slicerOf>;
  tokens: Tokens;
  windows: Window[];
  cost: Cost;
}

interface Logits {
  start: Float32Array;
  end: Float32Array;
}

interface Answer {
  score: number;
  start: number;
  end: number;
  answer: string;
  start_logit?: number;
  end_logit?: number;
  best_start_logit?: number;
  best_end_logit?: number;
  null_start_logit?: number;
  null_end_logit?: number;
}

const logitOf = ({ start_logit = 0, end_logit = 0 }: Partial<Answer>): number =>
  start_logit + end_logit;

export const handle = defineEncoder<Parameters, Logits>({
  fields: ['question', 'context'],
  parameters: PARAMETERS,

  initialize: () => ({
    outputNames: ['start_logits', 'end_logits'],
    sample: { question: 'Who?', context: 'Me.' },
    async task(input, parameters, request: EncoderRequest) {
      const { tokenizer, cost } = request;
      if (typeof input !== 'object' || input === null)
        invalidInput('send JSON as {"question": "...", "context": "..."}');
      const fields = input as Record<string, unknown>;
      const [question, context] = [
        textOf(fields.question, 'question'),
        textOf(fields.context, 'context'),
      ];
      const most = Math.min(MAX_WINDOWS * tokenizer.facts.maxLength, cost.limitOf('tokens'));
      const tokens = await tokenizer.tokenize(context, most);
      cost.check('tokens', tokens.ids.length, 'Send a shorter context');
      const windows = windowsOf(
        (await tokenizer.tokenize(question)).ids,
        tokens.ids,
        parameters,
        tokenizer,
      );
      const slice = request.once(tokens, () => slicerOf(context));
      return {
        encodings: windows,
        reduce: (outputs) => ({
          start: floatsOf(outputs, 'start_logits').slice(),
          end: floatsOf(outputs, 'end_logits').slice(),
        }),
        answer(logits) {
          const best = answersOf({ slice, tokens, windows, cost }, logits, parameters);
          return best.length === 1 ? best[0] : best;
        },
      };
    },
  }),
});

/** Neighbouring windows share `doc_stride` tokens. */
function windowsOf(
  question: number[],
  context: number[],
  parameters: Partial<Parameters>,
  tokenizer: Tokenizer,
): Window[] {
  const { maxLength } = tokenizer.facts;
  const { max_seq_len: length = Math.min(maxLength, 384), max_question_len: questionLimit = 64 } =
    parameters;
  const { doc_stride: overlap = Math.min(Math.floor(length / 2), 128) } = parameters;
  if (length > maxLength)
    invalidInput(`max_seq_len is over the ${maxLength} tokens that the model takes`);
  const room = tokenizer.roomFor(2, length);
  if (overlap > room - 2)
    invalidInput(`a doc_stride of ${overlap} leaves no room in a max_seq_len of ${length}`);
  if (context.length === 0) invalidInput('the context is empty');

  // The question is cut only when the windows could not move on otherwise.
  const fits = room - question.length > overlap || question.length + context.length <= room;
  const asked = fits
    ? question
    : question.slice(0, Math.min(questionLimit, Math.ceil((room - overlap) / 2)));
  const size = room - asked.length;
  const windows: Window[] = [];
  for (
    let offset = 0;
    offset === 0 || offset + overlap < context.length;
    offset += size - overlap
  ) {
    if (windows.length === MAX_WINDOWS)
      invalidInput(`the context needs more than ${MAX_WINDOWS} windows`);
    // A tokenizer that truncates on the left lays its windows from the context's end.
    const [start, end] = tokenizer.facts.truncatesLeft
      ? [Math.max(0, context.length - offset - size), context.length - offset]
      : [offset, offset + size];
    windows.push({
      ...tokenizer.assemble(asked, context.slice(start, end)),
      offset: start,
      truncated: !fits,
    });
    if (offset + size >= context.length) break;
  }
  return windows;
}

function answersOf(
  { slice, tokens, windows, cost }: Passage,
  logits: Logits[],
  parameters: Partial<Parameters>,
): Answer[] {
  const { top_k: k = 1, max_answer_len: longest = 15, align_to_words: aligns = true } = parameters;
  const [offsets, words] = [tokens.offsets(), tokens.wordIds()];
  const byText = new Map<string, Answer>();
  let impossible: Answer = { score: Infinity, start: 0, end: 0, answer: '' };

  windows.forEach(({ parts, offset }, index) => {
    const { start: first = 0, length = 0 } = parts[1] ?? {};
    // The first token stands for "no answer", and competes with the context's tokens alone.
    const eligible = (all: Float32Array): number[] => [
      all[0] ?? 0,
      ...all.subarray(first, first + length),
    ];
    const [startLogits, endLogits] = [
      eligible((logits[index] as Logits).start),
      eligible((logits[index] as Logits).end),
    ];
    const [starts, ends] = [softmax(startLogits), softmax(endLogits)];
    const scored = (
      from: number,
      to: number,
    ): Pick<Answer, 'score' | 'start_logit' | 'end_logit'> => ({
      score: (starts[from] ?? 0) * (ends[to] ?? 0),
      ...(parameters.return_logits && { start_logit: startLogits[from], end_logit: endLogits[to] }),
    });
    if (scored(0, 0).score < impossible.score) impossible = { ...impossible, ...scored(0, 0) };

    const { spans, scores } = spansOf(starts, ends, longest);
    const widen = (position: number, step: 1 | -1): number => {
      let at = offset + position - 1;
      while (
        aligns &&
        at + step >= offset &&
        at + step < offset + length &&
        words[at + step] === words[at]
      )
        at += step;
      return at;
    };
    // Several spans can widen to the same words, and then their scores add up.
    for (const { index: span } of topK(scores, aligns ? 2 * k + 10 : k)) {
      const [from = 0, to = 0] = spans.subarray(2 * span, 2 * span + 2);
      const [start = 0, end = 0] = [offsets[widen(from, -1)]?.[0], offsets[widen(to, 1)]?.[1]];
      // One token can be a word of any length.
      cost.add('characters', end - start, 'Lower top_k or max_answer_len');
      const answer = slice(start, end);
      const { score, ...extra } = scored(from, to);
      const same = byText.get(answer.toLowerCase());
      if (same) merge(same, score, extra);
      else byText.set(answer.toLowerCase(), { score, start, end, answer, ...extra });
    }
  });
  const answers = [
    ...byText.values(),
    ...(parameters.handle_impossible_answer ? [impossible] : []),
  ];
  const best = answers.sort((a, b) => b.score - a.score).slice(0, k);
  if (!parameters.return_logits || !parameters.handle_impossible_answer) return best;
  const none = nullLogitsOf(logits);
  return best.map((answer) => ({ ...answer, ...none }));
}

/** Every span of up to `longest` tokens, as its first and last, and its score. The first token is no part of any. */
function spansOf(
  starts: Float64Array,
  ends: Float64Array,
  longest: number,
): { spans: Uint32Array; scores: Float64Array } {
  const most = starts.length * Math.min(longest, starts.length);
  const [spans, scores] = [new Uint32Array(2 * most), new Float64Array(most)];
  let count = 0;
  for (let from = 1; from < starts.length; from++) {
    for (let to = from; to < ends.length && to - from < longest; to++, count++) {
      spans[2 * count] = from;
      spans[2 * count + 1] = to;
      scores[count] = (starts[from] as number) * (ends[to] as number);
    }
  }
  return { spans, scores: scores.subarray(0, count) };
}

/** An answer keeps its first span's place and logits. SQuAD ranks by the highest, which a later window may have. */
function merge(answer: Answer, score: number, span: Partial<Answer>): void {
  answer.score += score;
  const { best_start_logit = answer.start_logit, best_end_logit = answer.end_logit } = answer;
  if (logitOf(span) > logitOf({ start_logit: best_start_logit, end_logit: best_end_logit }))
    [answer.best_start_logit, answer.best_end_logit] = [span.start_logit, span.end_logit];
}

/**
 * SQuAD 2's odds need the logits of "no answer" even where that is not among the best answers. They
 * are those of the window that is surest of an answer.
 */
function nullLogitsOf(logits: Logits[]): Partial<Answer> {
  const lowest = logits
    .map(({ start, end }) => ({ start_logit: start[0], end_logit: end[0] }))
    .reduce((a, b) => (logitOf(b) < logitOf(a) ? b : a));
  return { null_start_logit: lowest.start_logit, null_end_logit: lowest.end_logit };
}

// The routes of the encoders: each turns its request into a list of inputs, and their answers into its own.

import { expects } from '../../formats/values/expects.js';
import { isRecord } from '../../formats/values/record.js';
import type { Context } from '../../sdk/handler/context.js';
import type { Cost } from '../../sdk/handler/cost.js';
import { anyText, lacks, objectBodyOf, readFields, refuse, textsOf } from '../openai/fields.js';

export interface EncoderCall {
  inputs: unknown[];
  parameters: Record<string, unknown>;
  answer(answers: unknown[], tokens: number): unknown;
}

type EncoderRoute = (input: unknown, context: Context, cost: Cost) => EncoderCall;

const anything = expects.rule<unknown>('', () => true);
const FOR_LANGCHAIN =
  ". LangChain's OpenAIEmbeddings sends such ids unless it has check_embedding_ctx_length=False";

export const embeddings: EncoderRoute = (input, { modelName }, cost) => {
  const fields = readFields(objectBodyOf(input), {
    input: anything,
    encoding_format: expects.oneOf('float', 'base64'),
    dimensions: expects.whole(1),
  });
  const { dimensions, encoding_format: format } = fields;
  cost.answersInJson &&= format !== 'base64';
  const written = (vector: Float32Array): unknown => {
    if (dimensions && dimensions > vector.length)
      refuse('dimensions', `dimensions is ${dimensions}, and the model gives ${vector.length}`);
    if (format !== 'base64') return vector;
    return Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength).toString('base64');
  };
  return {
    inputs: textsOf(fields.input, 'input', FOR_LANGCHAIN),
    parameters: dimensions ? { truncate_dim: dimensions } : {},
    answer: (vectors, tokens) => ({
      object: 'list',
      data: vectors.map((vector, index) => ({
        object: 'embedding',
        index,
        embedding: written(vector as Float32Array),
      })),
      model: modelName,
      usage: { prompt_tokens: tokens, total_tokens: tokens },
    }),
  };
};

export const rerank: EncoderRoute = (input, { modelName }) => {
  const fields = readFields(objectBodyOf(input), {
    query: anyText,
    documents: expects.rule<unknown[]>('a list of texts', Array.isArray),
    top_n: expects.whole(1),
    return_documents: expects.boolean,
  });
  const [query] = textsOf(fields.query, 'query');
  const given = (fields.documents ?? lacks('documents')).map((one) =>
    isRecord(one) ? one.text : one,
  );
  // A search that found nothing is no fault.
  const documents = given.length > 0 ? textsOf(given, 'documents') : [];
  return {
    inputs: documents.map((document) => [query, document]),
    parameters: {},
    answer: (answers, tokens) => ({
      model: modelName,
      results: answers
        .map((scores, index) => ({
          index,
          relevance_score: [...(scores as Map<string, number>).values()][0] as number,
          ...(fields.return_documents && { document: { text: documents[index] } }),
        }))
        .sort((a, b) => b.relevance_score - a.relevance_score)
        .slice(0, fields.top_n),
      usage: { total_tokens: tokens },
    }),
  };
};

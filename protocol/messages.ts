import type { Header, RequestHeaders } from './headers.js';

/** The first message on a connection: which model this worker serves. */
export interface LoadMessage {
  type: 'load';
  modelName: string;
  modelPath: string;
  batchSize: number;
  /** Repeats `modelPath` when the model names no handler. */
  handler: string;
  gpuId: number | null;
  /** Empty when the server has no `service_envelope`. */
  envelope: string;
  limitMaxImagePixels: boolean;
}

/** One batch of requests. */
export interface PredictMessage {
  type: 'predict';
  requests: InferenceRequest[];
}

export type Message = LoadMessage | PredictMessage;

export interface InferenceRequest {
  id: string;
  headers: RequestHeaders;
  parameters: Parameter[];
}

/** The request's body, or one of its form fields. Names can repeat. */
export interface Parameter {
  name: string;
  contentType: string;
  value: Buffer;
}

/**
 * One frame from the worker. A `code` other than 200 fails every request that the frontend has in
 * flight on this connection, whatever `responses` holds.
 */
export interface Reply<Body = Buffer> {
  code: number;
  message: string;
  responses: InferenceResponse<Body>[];
}

export interface InferenceResponse<Body = Buffer> {
  id: string;
  contentType: string;
  status: number;
  phrase: string;
  headers: Header[];
  body: Body;
}

/** The peer sent bytes that are not a frame. The connection cannot be used further. */
export class ProtocolError extends Error {
  override name = 'ProtocolError';
}

export const LOAD_COMMAND = 0x4c; // 'L'
export const PREDICT_COMMAND = 0x49; // 'I'
export const END_OF_LIST = -1;

export { MessageDecoder, ReplyDecoder } from './decode.js';
export { encodeMessage, encodeReply } from './encode.js';
export { RequestHeaders, type Header } from './headers.js';
export { ProtocolError } from './messages.js';
export type {
  InferenceRequest,
  InferenceResponse,
  LoadMessage,
  Message,
  Parameter,
  PredictMessage,
  Reply,
} from './messages.js';

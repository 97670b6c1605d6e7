import type { ErrorShape, Refusal } from '../../sdk/handler/error-shape.js';

export const EVENT_STREAM = 'text/event-stream';

export const eventOf = (data: object): string => `data: ${JSON.stringify(data)}\n\n`;

function body({ code, message, field, kind }: Refusal): object {
  const type = code < 500 ? 'invalid_request_error' : 'server_error';
  return { error: { message, type, param: field ?? null, code: kind ?? null } };
}

export const OPENAI_ERRORS: ErrorShape = {
  body,
  lastChunk: (refusal, contentType) =>
    contentType.startsWith(EVENT_STREAM)
      ? eventOf(body(refusal))
      : `${JSON.stringify(body(refusal))}\n`,
};

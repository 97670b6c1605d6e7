// Frames built without the codec under test.

export function int(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value);
  return bytes;
}

export const field = (value) => Buffer.concat([int(Buffer.byteLength(value)), Buffer.from(value)]);
const END = int(-1);

export function predictFrame(requests) {
  const parts = requests.flatMap(({ id, headers, parameters }) => [
    field(id),
    ...headers.flat().map(field),
    END,
    ...parameters.flatMap(({ name, contentType, value }) => [name, contentType, value].map(field)),
    END,
  ]);
  return Buffer.concat([Buffer.from('I'), ...parts, END]);
}

export function replyFrame({ code, message, responses }) {
  const parts = responses.flatMap(({ id, contentType, status, phrase, headers, body }) => [
    field(id),
    field(contentType),
    int(status),
    field(phrase),
    int(headers.length),
    ...headers.flat().map(field),
    field(body),
  ]);
  return Buffer.concat([int(code), field(message), ...parts, END]);
}

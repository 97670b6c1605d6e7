// The shape of each frame, as much as is needed to find where it ends. Integers are 32-bit, signed
// and big-endian; a field is a length in bytes and then the data; a list ends with -1.
//
//   load     'L' name path int:batchSize handler int:gpu envelope u8:limitMaxImagePixels
//   predict  'I' { id { header value } -1 { name contentType value } -1 } -1
//   reply    int:code message { id contentType int:status phrase int:n (header value)*n body } -1

export type Step =
  | { kind: 'command' }
  | { kind: 'done' }
  | { kind: 'skip'; bytes: number; next: Step }
  /** With `afterList`, a length of -1 ends the list that this field would have continued. */
  | { kind: 'field'; next: Step; afterList?: Step }
  | { kind: 'pairs'; next: Step };

const done: Step = { kind: 'done' };
const skip = (bytes: number, next: Step): Step => ({ kind: 'skip', bytes, next });
const field = (next: Step): Step => ({ kind: 'field', next });

/** A list whose items start with a field; `rest` describes the remainder of an item. */
function list(rest: (nextItem: Step) => Step, afterList: Step): Step {
  const first: Step = { kind: 'field', next: done, afterList };
  first.next = rest(first);
  return first;
}

export const MESSAGE: Step = { kind: 'command' };

export const LOAD = field(field(skip(4, field(skip(4, field(skip(1, done)))))));

export const PREDICT = list((nextRequest) => {
  const parameters = list((nextParameter) => field(field(nextParameter)), nextRequest);
  return list(field, parameters);
}, done);

const responses = list(
  (nextResponse) => field(skip(4, field({ kind: 'pairs', next: field(nextResponse) }))),
  done,
);

export const REPLY = skip(4, field(responses));

import fc from 'fast-check';
import { pack } from 'msgpackr';
import { describe, expect, test } from 'vitest';
import { compareAnswers } from '../../../src/tools/compare/answers/compare-answers.js';

/** A string is the body's own text, so that a case can spell its numbers and order its keys. */
const answerOf = (body, more = {}) => ({
  status: 200,
  body: Buffer.from(
    typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
  ),
  ...more,
});

/** `agree`, `tie`, or the path of the first difference. Swapping the sides must not change which. */
function judge(old, next, criteria = {}, more = {}) {
  const [a, b] = [answerOf(old, more), answerOf(next, more)];
  const { outcome, difference, tie } = compareAnswers(a, b, criteria);
  expect(compareAnswers(b, a, criteria).outcome).toBe(outcome);
  return difference?.path ?? (tie ? 'tie' : outcome);
}

describe('numbers', () => {
  test.each([
    ['[0.5]', '[0.50009]', 'agree'],
    ['[0.5]', '[0.50011]', '$[0]'],
    ['[1]', '[1.0]', 'agree'],
    ['[1]', '[0.99999994]', 'agree'],
    ['[1e-07, -0.0]', '[1e-7, 0]', 'agree'],
    ['[NaN, Infinity, -Infinity]', '[NaN,Infinity,-Infinity]', 'agree'],
    ['[NaN]', '[0.0]', '$[0]'],
    ['[NaN]', '[null]', '$[0]'],
    ['[NaN]', '["NaN"]', '$[0]'],
    ['[Infinity]', '[-Infinity]', '$[0]'],
    ['[Infinity]', '[1e308]', '$[0]'],
    ['[9007199254740993]', '[9007199254740992]', '$[0]'],
    ['[9007199254740993]', '[9007199254740992.0]', '$[0]'],
    ['[1]', '[true]', '$[0]'],
    ['[1]', '["1"]', '$[0]'],
    ['[1]', '["i1"]', '$[0]'],
    ['[1, 2]', '[1, 2, 3]', '$[2]'],
    ['[[1, 2]]', '[1, 2]', '$[0]'],
    ['[]', '{}', '$'],
    ['{"a": 1, "b": 2}', '{"b":2,"a":1}', 'agree'],
    ['{"a": null}', '{}', '$.a'],
    ['{"__proto__": 1}', '{"__proto__": 2}', '$.__proto__'],
    ['{"a b": {"c": ["x"]}}', '{"a b": {"c": ["X"]}}', '$["a b"].c[0]'],
    ['["\\u00e9"]', '["é"]', 'agree'],
    ['["0.5"]', '["0.50001"]', '$[0]'],
    ['{1: 2}', '{"1": 2}', '$'],
  ])('%s against %s: %s', (old, next, expected) => {
    expect(judge(old, next, { comparison: 'numbers' })).toBe(expected);
    expect(judge(old, next)).toBe(expected);
  });

  test('integers must be equal however large the tolerance, and floats need not', () => {
    const criteria = { tolerance: 10 };
    expect(judge('{"token": 7}', '{"token": 8}', criteria)).toBe('$.token');
    expect(judge('{"token": 7}', '{"token": 8.0}', criteria)).toBe('$.token');
    expect(judge('{"logit": 7.0}', '{"logit": 8.0}', criteria)).toBe('agree');
  });

  test('a difference of just the tolerance agrees', () => {
    expect(judge('0.3', '0.4', { tolerance: 0.1 })).toBe('agree');
  });

  test('the first difference is named with both values, and the worst is found after it', () => {
    const verdict = compareAnswers(answerOf('[0.5, 1.0, 2.5]'), answerOf('[0.5, 1.25, 6.5]'));
    expect(verdict.difference).toMatchObject({ path: '$[1]', old: '1.0', new: '1.25' });
    expect(verdict.worst.number).toEqual({ size: 4, path: '$[2]' });
  });

  test('any JSON agrees with itself, however it is indented', () => {
    const comparisons = fc.constantFrom(
      undefined,
      'numbers',
      'ranking',
      'cosine',
      'boxes',
      'pixels',
    );
    fc.assert(
      fc.property(fc.jsonValue(), comparisons, (value, comparison) => {
        const texts = [JSON.stringify(value), JSON.stringify(value, null, 2)] as const;
        expect(judge(...texts, { comparison, tolerance: 0 })).toBe('agree');
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe('ranking', () => {
  const criteria = { comparison: 'ranking' };

  test.each([
    ['a near tie swaps', '{"a":0.40001,"b":0.4,"c":0.1}', '{"b":0.40001,"a":0.4,"c":0.1}', 'tie'],
    ['scores swap', '{"a":0.6,"b":0.3}', '{"b":0.6,"a":0.3}', '$.a'],
    ['the order changes', '{"a":0.6,"b":0.3}', '{"b":0.3,"a":0.6}', '$.a'],
    ['integer keys change order', '{"7":0.6,"3":0.3}', '{"3":0.3,"7":0.6}', '$["7"]'],
    ['a tie at the cut', '{"7":0.6,"9":0.2,"1":0.05}', '{"7":0.6,"9":0.2,"8":0.05001}', 'tie'],
    ['no tie at the cut', '{"a":0.6,"b":0.2,"c":0.05}', '{"a":0.6,"b":0.2,"d":0.04}', '$.c'],
    ['a label above the cut', '{"a":0.5,"b":0.2,"c":0.05}', '{"a":0.5,"x":0.2,"c":0.05}', '$.b'],
    ['another best label', '{"cat":0.3}', '{"dog":0.3}', '$.cat'],
    [
      'shifted labels, flat scores',
      '{"1":0.1,"2":0.1,"5":0.1}',
      '{"2":0.1,"3":0.1,"6":0.1}',
      '$["1"]',
    ],
    ['a renamed label', '{"POS":0.99999,"NEG":1e-5}', '{"POS":0.99999,"NEGATIVE":1e-5}', '$.NEG'],
    ['a shorter list', '{"a":0.6,"b":0.0}', '{"a":0.6}', '$.b'],
  ])('%s', (_, old, next, expected) => expect(judge(old, next, criteria)).toBe(expected));

  const proposal = (token, score, text = `t${token}`) => ({ score, token, token_str: text });
  const best = [proposal(1, 0.5), proposal(2, 0.10001), proposal(3, 0.1)];

  test.each([
    ['a near tie swaps', [best[0], proposal(3, 0.10001), proposal(2, 0.1)], 'tie'],
    ['a tie at the cut', [best[0], best[1], proposal(4, 0.10001)], 'tie'],
    [
      'the last token has another text',
      [best[0], best[1], proposal(3, 0.1, '##x')],
      '$[0][2].token_str',
    ],
    [
      'the last text has another token',
      [best[0], best[1], proposal(4, 0.1, 't3')],
      '$[0][2].token',
    ],
    ['a score changes', [proposal(1, 0.51), best[1], best[2]], '$[0][0].score'],
    ['the order changes', [best[1], best[0], best[2]], '$[0][0]'],
    ['an entry is repeated', [best[0], best[1], { ...best[1], score: 0.1 }], '$[0][2]'],
  ])('in a list of objects, %s', (_, next, expected) =>
    expect(judge([best], [next], criteria)).toBe(expected),
  );

  test("one answer's offsets must be equal", () => {
    const span = { score: 0.2, start: 3, end: 6, answer: 'Ada' };
    expect(judge(span, { ...span, end: 7 }, { ...criteria, tolerance: 2 })).toBe('$.end');
  });

  test('with no task, only scores in descending order are a ranking', () => {
    expect(judge({ a: 0.6, b: 0.2, c: 0.05 }, { a: 0.6, b: 0.2, d: 0.05 })).toBe('tie');
    expect(judge({ precision: 0.3, recall: 0.2 }, { precision: 0.3, f1: 0.2 })).toBe('$.recall');
    expect(judge({ w: 9.5, h: 4.5, d: 2.5 }, { w: 9.5, h: 4.5, z: 2.5 })).toBe('$.d');
    expect(judge({ a: 1, b: 0, c: 0 }, { a: 1, b: 0, d: 0 })).toBe('$.c');
    expect(judge({ w: 9.5, h: 4.5 }, { h: 4.5, w: 9.5 })).toBe('agree');
  });
});

describe('cosine', () => {
  const criteria = { comparison: 'cosine' };
  const turned = (angle, length = 1) => [length * Math.cos(angle), length * Math.sin(angle)];

  test('a vector must point the same way', () => {
    expect(judge([turned(1, 50)], [turned(1.001, 50)], criteria)).toBe('agree');
    expect(judge([turned(1)], [turned(1.002)], criteria)).toBe('$[0]');
    expect(judge(turned(1), turned(1.1), { ...criteria, tolerance: 0.01 })).toBe('agree');
    expect(judge(turned(1), turned(1.1), { ...criteria, minCosine: 0.999 })).toBe('$');
    const { worst } = compareAnswers(answerOf(turned(1)), answerOf(turned(1.5)), criteria);
    expect(worst.cosine.size).toBeCloseTo(1 - Math.cos(0.5), 12);
  });

  test('a missing normalisation differs, however large the tolerance', () => {
    expect(judge(turned(1), turned(1, 1.2), { ...criteria, tolerance: 1 })).toBe('$');
  });

  test.each([
    ['[0.0, 0.0]', '[0.0, 0.0]', 'agree'],
    ['[0.0, 0.0]', '[0.6, 0.8]', '$[0]'],
    ['[NaN, 0.8]', '[0.6, 0.8]', '$[0]'],
    ['[0.6, 0.8]', '[0.6, 0.8, 0.0]', '$[2]'],
    ['[30000, 20000]', '[30001, 20000]', '$[0]'],
  ])('%s against %s: %s', (old, next, expected) =>
    expect(judge(old, next, criteria)).toBe(expected),
  );

  test('with no task, unit vectors must agree by cosine and by number', () => {
    const unit = (signOf) => Array.from({ length: 400 }, (_, at) => 0.05 * signOf(at));
    const [one, across] = [unit((at) => (at % 2 ? 1 : -1)), unit((at) => (at < 200 ? 1 : -1))];
    expect(judge(one, across, { tolerance: 0.11 })).toBe('$');
    expect(judge(one, one.with(7, 0.0505))).toBe('$[7]');
  });
});

describe.each([{ comparison: 'boxes' }, {}])('detections, with %j', (criteria) => {
  const cat = (x, score = 0.9) => ({ cat: [x + 0.25, 20.25, x + 100.25, 220.25], score });
  const dog = { dog: [300.5, 20.5, 400.5, 90.5], score: 0.7 };

  test.each([
    ['another order', [cat(10), dog], [dog, cat(10)], 'agree'],
    ['a part of a pixel', [cat(10)], [cat(10.3)], 'agree'],
    ['two pixels', [cat(10)], [cat(12)], '$[0]'],
    ['another score', [cat(10)], [cat(10, 0.91)], '$[0]'],
    ['another label', [cat(10)], [{ lynx: cat(10).cat, score: 0.9 }], '$[0]'],
    ['one twice', [cat(10)], [cat(10), cat(10)], '$[1]'],
    ['a match that greed would miss', [cat(10), cat(10.6)], [cat(10.2), cat(9.6)], 'agree'],
    ['one missing', [cat(10), dog], [cat(10)], '$[1]'],
    ['none at all', [dog], [], '$[0]'],
    ['one missing at the threshold', [dog, cat(10, 0.50005)], [dog], 'tie'],
    ['one missing above a lower cut', [cat(10, 0.50005), cat(90, 0.3)], [cat(90, 0.3)], '$[0]'],
    [
      'shares of the picture',
      [{ a: [0.1, 0.1, 0.5, 0.5], score: 0.9 }],
      [{ a: [0.1, 0.1, 0.6, 0.5], score: 0.9 }],
      '$[0]',
    ],
  ])('%s', (_, old, next, expected) => expect(judge(old, next, criteria)).toBe(expected));

  test("the threshold is the model's own", () => {
    expect(judge([cat(10, 0.80005)], [], { ...criteria, threshold: 0.8 })).toBe('tie');
    expect(judge([cat(10, 0.50005)], [], { ...criteria, threshold: 0.3 })).toBe('$[0]');
  });

  test("Transformers' whole pixels may round either way", () => {
    const found = (xmin, label = 'cat') => [
      { score: 0.9, label, box: { xmin, ymin: 2, xmax: 90, ymax: 80 } },
    ];
    expect(judge(found(10), found(11), criteria)).toBe('agree');
    expect(judge(found(10), found(12), criteria)).toBe('$[0]');
    expect(judge(found(10), found(10, 'dog'), criteria)).toBe('$[0]');
  });
});

test.each([
  ['ids', [101, 102, 203, 204], [101, 102, 203, 205]],
  ['logits', [1.5, 2.5, 3.5, 4.5], [1.5, 2.5, 3.5, 4.6]],
  ['sizes', [90.5, 80.5, 30.5, 20.5], [90.5, 80.5, 30.5, 20.6]],
])('with no task, four %s beside a score get no slack of pixels', (key, old, next) => {
  expect(judge([{ score: 0.9, [key]: old }], [{ score: 0.9, [key]: next }])).toMatch(/^\$\[0]/);
});

describe.each([{ comparison: 'pixels' }, {}])('a segmenter, with %j', (criteria) => {
  const picture = (pixel, elsewhere = [1, 0.4]) =>
    Array.from({ length: 10 }, (_, y) =>
      Array.from({ length: 10 }, (_, x) => (y === 2 && x === 3 ? pixel : elsewhere)),
    );

  test.each([
    ['a near tie', [1, 0.45], [2, 0.45002], 'tie'],
    ['a sure class', [1, 0.9], [2, 0.9], '$[2][3]'],
    ['unlike probabilities', [1, 0.45], [2, 0.4], '$[2][3]'],
    ['one class', [1, 0.9], [1, 0.8], '$[2][3][1]'],
  ])('%s', (_, old, next, expected) =>
    expect(judge(picture(old), picture(next), criteria)).toBe(expected),
  );

  test('a class that is wrong everywhere is no tie, however large the tolerance', () => {
    const [old, next] = [picture([1, 0.4]), picture([2, 0.4], [2, 0.4])];
    expect(judge(old, next, { ...criteria, tolerance: 5 })).toBe('$[0][0]');
  });
});

describe('bodies that are not one JSON value', () => {
  test('text and bytes must be equal', () => {
    expect(judge('score 0.5', 'score 0.50001')).toBe('$');
    expect(judge('cat', 'cat\n')).toBe('$');
    expect(judge('cat', '\ufeffcat')).toBe('$');
    expect(judge('cat', '"cat"')).toBe('$');
    expect(judge('', ' ')).toBe('$');
    expect(judge('0.5', '0.50001', {}, { contentType: 'text/plain' })).toBe('$');
    expect(judge(Buffer.of(0xff, 1), Buffer.of(0xff, 1))).toBe('agree');
    expect(judge(Buffer.of(0xff, 1), Buffer.of(0xfe, 1))).toBe('$');
  });

  test('a long text is quoted where it parts, with nothing that a terminal obeys', () => {
    const start = 'word '.repeat(100);
    const { difference } = compareAnswers(
      answerOf(`${start}left`),
      answerOf(`${start}\x9b2Jright`),
    );
    expect(difference.old).toMatch(/word left"$/);
    expect(difference.new).toMatch(/word \\u009b2Jright"$/);
  });

  test("Python's indented chunks are a stream of values, as our lines are", () => {
    const python = '{\n  "p": 0.5\n}{\n  "p": "}"\n}';
    expect(judge(python, '{"p":0.50001}\n{"p":"}"}\n')).toBe('agree');
    expect(judge(python, '{"p":0.5}\n{"p":"]"}\n')).toBe('$[1].p');
    expect(judge(python, '[{"p":0.5},{"p":"}"}]')).toBe('$');
    expect(judge(`${python}a`, `${python}b`)).toBe('$');
  });

  test('server-sent events are compared by their data', () => {
    const events = (p) => `data: {"p": ${p}}\n\ndata: [DONE]\n\n`;
    const more = { contentType: 'text/event-stream' };
    expect(judge(events(0.5), events(0.50001), {}, more)).toBe('agree');
    expect(judge(events(0.5), events(0.6), {}, more)).toBe('$[0].data.p');
  });

  test('MessagePack is compared by value, with its tensors and vectors', () => {
    const more = { contentType: 'application/msgpack' };
    const floats = (...values) => Buffer.from(Float32Array.from(values).buffer);
    const tensor = (last) =>
      pack(new Map(Object.entries({ type: 'float32', dims: [2, 2], data: floats(1, 2, 3, last) })));
    expect(judge(tensor(4), tensor(4.00001), {}, more)).toBe('agree');
    expect(judge(tensor(4), tensor(4.1), {}, more)).toBe('$.data[1][1]');
    expect(judge(pack([7]), pack([8]), { tolerance: 5 }, more)).toBe('$[0]');
    const vectors = [pack(floats(0.6, 0.8)), pack(floats(0.60001, 0.8))] as const;
    expect(judge(...vectors, { comparison: 'cosine' }, more)).toBe('agree');
    expect(judge(...vectors, {}, more)).toBe('$');
  });
});

test.each([
  [200, 201, 'differ'],
  [200, 400, 'differ'],
  [503, 200, 'differ'],
  [400, 400, 'both failed'],
  [503, 400, 'both failed'],
  [400, 503, 'differ'],
  [400, 413, 'differ'],
])('with one body, the statuses %i and %i: %s', (old, next, outcome) => {
  const verdict = compareAnswers(answerOf('1', { status: old }), answerOf('1', { status: next }));
  expect(verdict).toMatchObject({ outcome, difference: { path: 'status' } });
});

test('two streams that end in one error are no evidence', () => {
  const broken = answerOf('a b {"error": {}}', { failed: true });
  expect(compareAnswers(broken, broken).outcome).toBe('both failed');
});

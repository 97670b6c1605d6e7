import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseConfig } from '../../../src/tools/triton/pbtxt/config-read.js';
import { editConfig } from '../../../src/tools/triton/pbtxt/config-edit.js';
import { formatConfig } from '../../../src/tools/triton/pbtxt/config-write.js';
import { fixture, folderWith } from '../../support/files.js';
import { configOf, tensor, textOf } from './commands.js';

const WRITTEN = textOf(fixture('triton/config.pbtxt'));

test('a config is read however it is spelled', () => {
  expect(parseConfig(WRITTEN).config).toEqual({
    name: 'affine',
    backend: 'onnxruntime',
    max_batch_size: 16,
    input: [tensor('x', 'FP32', [2])],
    output: [tensor('y', 'FP32', [2], { label_filename: 'café #1.txt' })],
    instance_group: [
      { count: 2, kind: 'KIND_CPU' },
      { count: 1, kind: 'KIND_CPU' },
    ],
    dynamic_batching: {
      preferred_batch_size: [4, 8, 16],
      max_queue_delay_microseconds: 2500,
      default_queue_policy: { max_queue_size: 50 },
    },
    parameters: {
      intra_op_thread_count: { string_value: '1' },
      execution_mode: { string_value: '1' },
    },
  });
});

test('colons and commas are optional, and unknown fields of any form are stepped over', () => {
  const text =
    'future { a: -1.5e-3 b: [inf, "x"] c [{d: E}] } input [{dims [-1 3,]} {dims: - 1}] max_batch_size 010';
  expect(parseConfig(text).config).toEqual({
    input: [{ dims: [-1, 3] }, { dims: [-1] }],
    max_batch_size: 8,
  });
});

test.each([
  ['a byte-order mark and CRLF', Buffer.from(`\ufeff${WRITTEN.replaceAll('\n', '\r\n')}`)],
  ['UTF-16', Buffer.from(`\ufeff${WRITTEN}`, 'utf16le')],
  ['CR alone', Buffer.from(WRITTEN.replaceAll('\n', '\r'))],
])('a file with %s reads the same', (_, bytes) => {
  expect(configOf(folderWith({ 'config.pbtxt': bytes }))).toEqual(parseConfig(WRITTEN).config);
});

test.each([
  ['input [\n{ name: "x"\n]', 'line 3: expected } to close the { of line 2, not ]'],
  ['input {\nname: "x"\n', 'line 2: expected } to close the { of line 1, not the end of the file'],
  ['input [\n{ }\nname: "a"', 'line 3: expected {, or ] to close the [ of line 1, not name'],
  ['name: "a"\r\n}', "line 2: expected a field's name, not }"],
  ['# one\nname: "a\nbackend: "b"', 'line 2: a string is not closed'],
  ['\nmax_batch_size:\nname: "a"', 'line 2: max_batch_size has no value'],
  ['max_batch_size = 8', 'line 1: unexpected character "="'],
  ['max_batch_size: 8.5', 'line 1: max_batch_size must be a whole number, not 8.5'],
  ['max_batch_size: ${size}', 'line 1: a ${...} placeholder'],
  [
    'max_batch_size: 8\n\nmax_batch_size: 4',
    'line 3: max_batch_size takes one value, and has one on line 1',
  ],
  ['name: simple', 'line 1: name must be text in quotes, not simple'],
  ['name: “a”', 'line 1: a string needs straight quotes'],
  ['name: "C:\\models"', 'line 1: \\m is not an escape'],
  ['// note', 'line 1: a comment starts with #'],
  ['input {\ndata_type: TYPE_FLOAT }', 'line 2: data_type must be one of'],
  ['a {'.repeat(50_000), 'nested too deeply'],
])('a mistake is reported with its line: %#', (text, message) => {
  expect(() => parseConfig(text)).toThrow(message);
});

test('any text survives being written and read', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (text) => {
      const config = { name: text, parameters: { [text]: { string_value: text } } };
      expect(parseConfig(formatConfig(config)).config).toEqual(config);
    }),
  );
});

test('an edit changes its own fields and nothing else', () => {
  const file = parseConfig(
    '# why\nmax_batch_size : 8 # tuned\ndynamic_batching {}\nfuture { a: 1 } # last',
  );
  expect(editConfig(file, { max_batch_size: 4, dynamic_batching: undefined, backend: 'b' })).toBe(
    '# why\nmax_batch_size: 4 # tuned\n\nfuture { a: 1 } # last\nbackend: "b"\n',
  );
});

test('an edit inside a message keeps what else is in it', () => {
  const file = parseConfig(
    'instance_group [\n  {\n    count: 1 # few\n    host_policy: "numa0"\n  }\n]\nversion_policy { all { } }\n',
  );
  const changes = {
    instance_group: [{ count: 3, kind: 'KIND_CPU' }],
    version_policy: { latest: { num_versions: 2 } },
  };
  const text = editConfig(file, changes);
  expect(text).toContain(
    '  {\n    count: 3 # few\n    host_policy: "numa0"\n    kind: KIND_CPU\n  }',
  );
  expect(parseConfig(text).config).toEqual(changes);
});

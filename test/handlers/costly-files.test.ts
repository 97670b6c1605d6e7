// Small pictures and short recordings whose cost lies in the rest of the file: tags, frames, scans and filters.

import { readFileSync } from 'node:fs';
import { deflateSync, gzipSync } from 'node:zlib';
import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { peakMemoryOf } from '../../src/tools/worker-client/peak-memory.js';
import { modelOfTask, pngChunk, TASK_MODELS } from '../support/costly.js';
import { fixture } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { json, rest, serve } from '../support/worker.js';

const [TIMEOUT, MOST_MS, MOST_MEMORY] = [20, 15_000, 1e9];

const join = (...parts) => Buffer.concat(parts.flat().map((part) => Buffer.from(part, 'latin1')));
const repeated = (count, part) => Buffer.alloc(count * part.length, part, 'latin1');
const numbered = (count, make) => join(Array.from({ length: count }, (_, at) => make(at)));
const little = (value) => Buffer.from(Uint32Array.of(value).buffer);
const big = (value) => little(value).reverse();
const inserted = (file, at, part) => join(file.subarray(0, at), part, file.subarray(at));
const riff = (file) => join('RIFF', little(file.length - 8), file.subarray(8));

const photo = () => sharp(fixture('images/wide.jpg')).resize(40, 24);
const sound = (name) => readFileSync(fixture(`audio/${name}`));

function pngWith(type, head) {
  const chunk = pngChunk(type, join(head, deflateSync(Buffer.alloc(7e6, 'a'))));
  return async () => {
    const clean = await photo().png().toBuffer();
    return { clean, costly: inserted(clean, 33, repeated(800, chunk)) };
  };
}

async function manyFrames() {
  const frames = [photo(), photo().tint('red')].map((frame) => frame.png().toBuffer());
  const clean = await sharp(await Promise.all(frames), { join: { animated: true } })
    .webp({ lossless: true })
    .toBuffer();
  const dot = await sharp({ create: { width: 1, height: 1, channels: 3, background: 'red' } })
    .webp({ lossless: true })
    .toBuffer();
  const frame = join('ANMF', little(dot.length + 4), Buffer.alloc(16), dot.subarray(12));
  // The orientation follows the frames, and turns the picture upside down.
  const turned = await photo().withMetadata({ orientation: 3 }).webp().toBuffer();
  const exif = turned.subarray(turned.indexOf('EXIF'));
  clean[20] |= 8;
  return { clean: riff(join(clean, exif)), costly: riff(join(clean, repeated(1e5, frame), exif)) };
}

/** Repeats the first scan of detail, as one that needs no refining. The decoder finds no fault with that. */
async function manyScans() {
  const file = await sharp({
    create: { width: 3900, height: 3900, channels: 3, background: 'red' },
  })
    .jpeg({ progressive: true })
    .toBuffer();
  const marker = (text, from) => file.indexOf(text, from, 'latin1');
  const table = marker('\xff\xc4', marker('\xff\xda', 0));
  const start = marker('\xff\xda', table);
  const scan = Buffer.from(file.subarray(start, marker('\xff\xc4', start)));
  scan[9] = 0;
  const more = join(file.subarray(table, start), repeated(1e5, scan));
  return {
    costly: inserted(file, file.length - 2, more),
    refusal: /node.maxPixels.* 1000\d\d scans/,
  };
}

const FLOODS = `<svg xmlns="http://www.w3.org/2000/svg" width="2000" height="2000"><filter id="f">${numbered(200, (at) => `<feFlood result="r${at}"/>`)}</filter><rect width="100%" height="100%" filter="url(#f)"/></svg>`;
const svg = (costly) => () => ({ costly, refusal: /unsupported image format; send JPEG/ });

function id3(frames) {
  const size = [21, 14, 7, 0].map((shift) => (frames.length >> shift) & 127);
  return join('ID3\x03\0\0', Buffer.from(size), frames);
}
const id3Frame = (name, text) => join(name, big(text.length + 1), '\0\0\0', text);
const genres = () => id3(numbered(1e5, (at) => id3Frame('TCON', `g${1e6 + at}`)));
const within =
  (name, at, part, finish = (file) => file) =>
  () => ({
    clean: sound(name),
    costly: finish(inserted(sound(name), at, part())),
  });
const junk = (make) => () => ({ costly: make(), refusal: /^Invalid input: the file is / });

/** Each gives a costly file, and either the same without that part, or what its refusal says. */
const CASES = {
  image_classifier: {
    'a PNG with 5 GB of packed text': pngWith('zTXt', 'k\0\0'),
    'a PNG with 5 GB of packed UTF-8': pngWith('iTXt', 'k\0\x01\0\0\0'),
    'a WebP of 100,000 frames': manyFrames,
    'a JPEG of 100,000 scans': manyScans,
    'an SVG with 200 filters': svg(join(FLOODS)),
    'that SVG in gzip': svg(gzipSync(FLOODS)),
    'that SVG, opening as AVIF does': svg(join('<!--ftyp-->', FLOODS)),
  },
  speech_recognition: {
    'an MP3 with 100,000 genres': within('tones-44100.mp3', 0, genres),
    'an MP3 with 200,000 artists in one tag': within('tones-44100.mp3', 0, () =>
      id3(
        id3Frame(
          'TPE1',
          numbered(2e5, (at) => `a${at}/`),
        ),
      ),
    ),
    'a WAV with 100,000 genres': within(
      'tones-22050-24bit.wav',
      12,
      () => {
        const tags = genres();
        return join('id3 ', little(tags.length), tags);
      },
      riff,
    ),
    'a FLAC with 100,000 genres': within('tones-96000.flac', 42, () => {
      const comments = numbered(1e5, (at) => join(little(14), `GENRE=g${1e6 + at}`));
      return join('\x04', big(comments.length + 8).subarray(1), little(0), little(1e5), comments);
    }),
    '6 MB of 0xFF': junk(() => Buffer.alloc(6e6, 0xff)),
    'a WebM of 3 million empty elements': junk(() =>
      join('\x1aE\xdf\xa3\x87B\x82\x84webm', repeated(3e6, '\xec\x80')),
    ),
  },
};

/** The last response of each: an ordinary request, this one, and another ordinary one. */
async function between(worker, ordinary, body) {
  const batch = [rest(ordinary), rest(body), rest(ordinary)];
  const responses = (await worker.frames(...batch)).flatMap((frame) => frame.responses);
  return batch.map(({ id }) => responses.findLast((one) => one.id === id));
}

describe.each(Object.entries(CASES))('%s', (handler, cases) => {
  const { ordinary } = TASK_MODELS[handler];

  test.each(Object.entries(cases))('%s harms no other request', async (_, make) => {
    const { costly, clean, refusal } = await make();
    const worker = await serve(modelOfTask(handler, { responseTimeout: TIMEOUT }));
    const alone = async (body) => {
      const response = await worker.one(rest(body));
      expect(response.status).toBe(200);
      return withNumbersWithin(1e-6, json(response));
    };
    const usual = await alone(ordinary);
    const own = clean ? await alone(clean) : { message: expect.stringMatching(refusal) };
    const start = performance.now();
    const responses = await between(worker, ordinary, costly);
    expect(performance.now() - start).toBeLessThan(MOST_MS);
    expect(responses.map(json)).toMatchObject([usual, own, usual]);
    expect(peakMemoryOf(worker.process.pid) ?? 0).toBeLessThan(MOST_MEMORY);
  });
});

test('a recording that is slow to decode leaves the model time for the others', async () => {
  const { ordinary } = TASK_MODELS.speech_recognition;
  const worker = await serve(modelOfTask('speech_recognition', { responseTimeout: 6 }));
  const usual = json(await worker.one(rest(ordinary)));
  const padded = inserted(sound('tones-96000.flac'), 42, repeated(15e5, '\x01\0\0\0'));
  const [first, , last] = await between(worker, ordinary, padded);
  expect([first, last].map(json)).toEqual([usual, usual]);
});

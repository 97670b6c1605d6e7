import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { readSettings } from '../../../src/formats/model-dir/settings.js';
import { openRecording } from '../../../src/inference/audio/recording.js';
import { Cost } from '../../../src/sdk/handler/cost.js';
import { notes, wavOf } from '../../support/audio.js';
import { fixture, folderWith } from '../../support/files.js';

const RATE = 16_000;
const file = (name) => readFileSync(fixture(`audio/${name}`));
const allowing = (seconds) => new Cost(readSettings({ node: { maxAudioSeconds: seconds } }));

async function samplesOf(bytes, cost = new Cost()) {
  const samples = [];
  for await (const piece of (await openRecording(bytes, cost))(RATE)) samples.push(...piece);
  return samples;
}

afterEach(() => vi.unstubAllEnvs());

const OWN = readdirSync(fixture('audio')).filter((name) => /^tones.*(?<!m4a)$/.test(name));

test.each(OWN)('%s is the mix of its two tones, without ffmpeg', async (name) => {
  vi.stubEnv('PATH', folderWith());
  const samples = await samplesOf(file(name));
  const tone = (pitch, at) => Math.sin((2 * Math.PI * pitch * at) / RATE);
  const errors = samples
    .map((value, at) =>
      Math.abs(value - (0.5 * tone(440, at) + 0.25 * tone(1900, at)) / Math.SQRT2),
    )
    .slice(400, 4400);
  expect(Math.abs(samples.length - 0.3 * RATE)).toBeLessThan(20);
  expect(Math.max(...errors)).toBeLessThan(
    /mp3|ogg|opus|law/.test(name) ? 0.04 * Math.SQRT2 : 1e-3,
  );
});

test.runIf(!spawnSync('ffmpeg', ['-version']).error).each([...OWN, 'tones-44100.m4a'])(
  "%s has the samples that the pipeline's ffmpeg line gives",
  async (name) => {
    const output = ['-ac', '1', '-ar', String(RATE), '-f', 'f32le', '-'];
    const bytes = execFileSync('ffmpeg', [
      '-v',
      'error',
      '-i',
      fixture(`audio/${name}`),
      ...output,
    ]);
    const errors = (await samplesOf(file(name)))
      .slice(400, 4400)
      .map((value, at) => Math.abs(value - bytes.readFloatLE(4 * (400 + at))));
    expect(Math.max(...errors)).toBeLessThan(0.01);
  },
);

test('16-bit samples at the rate of the model are divided as in Python, and not changed otherwise', async () => {
  const values = [0, 1, -1, 12_345, 32_767, -32_768];
  const samples = await samplesOf(wavOf(Buffer.from(Int16Array.from(values).buffer)));
  expect(samples).toEqual(values.map((value) => value / 32_768));
});

test("a tone above half of the model's rate is taken out, and not folded back", async () => {
  const high = Int16Array.from({ length: 4800 }, (_, at) => 30_000 * Math.sin(at * 1.5));
  const samples = await samplesOf(wavOf(Buffer.from(high.buffer), { rate: 48_000 }));
  expect(Math.max(...samples.slice(100, -100).map(Math.abs))).toBeLessThan(1e-3);
});

// A minute of silence has frames that are hardly more than their headers.
const flacs = () => ({
  'as it is': file('silence.flac'),
  'with no stated length': file('silence.flac').fill(0, 22, 26),
  'with an ID3v1 tag': Buffer.concat([file('silence.flac'), Buffer.from('TAG'.padEnd(128))]),
});

test.each(Object.keys(flacs()))('a FLAC file %s loses no frame, or is refused', async (name) => {
  const bytes = flacs()[name];
  expect((await samplesOf(bytes)).length).toBe(60 * RATE);
  await expect(samplesOf(bytes.subarray(0, 5001))).rejects.toThrow('damaged or cut short');
  bytes[3000] ^= 4;
  await expect(samplesOf(bytes)).rejects.toThrow('damaged or cut short');
});

test('another container is refused where there is no ffmpeg, by its name', async () => {
  vi.stubEnv('PATH', folderWith());
  await expect(samplesOf(file('tones-44100.m4a'))).rejects.toMatchObject({
    errorCode: 400,
    message: expect.stringMatching(/M4A.*need ffmpeg on the server's PATH/),
  });
});

test('the duration is refused from the headers, before anything is decoded', async () => {
  await expect(openRecording(notes(3), allowing(2))).rejects.toThrow('maxAudioSeconds allows 2');
});

test('a header that understates the duration does not get past the limit', async () => {
  const mp3 = file('tones-44100.mp3');
  const joined = Buffer.concat([mp3, ...Array(20).fill(mp3.subarray(mp3.indexOf('Info') + 170))]);
  const flac = file('tones-96000.flac').fill(0, 22, 26);
  for (const [bytes, seconds] of [
    [joined, 1],
    [flac, 0.1],
  ]) {
    const cost = new Cost({ ...readSettings({}), maxAudioSeconds: seconds });
    await expect(samplesOf(bytes, cost)).rejects.toThrow('maxAudioSeconds');
  }
});

test.each([
  ['no bytes', Buffer.alloc(0), /is empty/],
  ['no samples', wavOf(Buffer.alloc(0)), /no audio/],
  ['a rate of 5 Hz', wavOf(Buffer.alloc(100), { rate: 5 }), /5 Hz/],
  ['100 channels', wavOf(Buffer.alloc(2000), { channels: 100 }), /100 channels/],
])('a file with %s is refused', async (_, bytes, message) => {
  await expect(samplesOf(bytes)).rejects.toMatchObject({
    errorCode: 400,
    message: expect.stringMatching(message),
  });
});

async function emptyPiecesOf(bytes) {
  let count = 0;
  for await (const piece of (await openRecording(bytes, new Cost()))(RATE))
    if (piece.length === 0) count++;
  return count;
}

test('a decoder that goes through bytes without sound lets other work go on', async () => {
  const flac = file('tones-96000.flac');
  const padding = Buffer.concat([Buffer.from([1, 4, 0, 0]), Buffer.alloc(2 ** 18)]);
  const padded = Buffer.concat([flac.subarray(0, 42), padding, flac.subarray(42)]);
  expect(await emptyPiecesOf(padded)).toBeGreaterThan(100);
});

test('so does an ffmpeg that is slow to begin', async () => {
  const folder = folderWith({ ffmpeg: '#!/bin/sh\n/bin/sleep 1\nprintf 0000\n' });
  chmodSync(`${folder}/ffmpeg`, 0o755);
  vi.stubEnv('PATH', folder);
  expect(await emptyPiecesOf(file('tones-44100.m4a'))).toBeGreaterThan(2);
});

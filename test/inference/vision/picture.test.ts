import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readImage } from '../../../src/inference/vision/read-image.js';
import { fixture, readFixture } from '../../support/files.js';
import { largestDifference } from '../../support/numbers.js';
import { digest, inputWith } from '../../support/pictures.js';

const file = (name) => readFileSync(fixture(`pixels/${name}`));
const processor = (settings) => ({
  'preprocessor_config.json': { image_processor_type: 'ViTImageProcessor', ...settings },
});

/** The levels that a model with this many channels is given, at the picture's own size. */
async function levelsOf(name, channels, handler = {}) {
  const options = { handler, type: 'uint8', dims: ['n', 'h', 'w', channels] };
  return (await readImage(file(name), inputWith(processor({ do_resize: false }), options))).data;
}

test.each(readFixture('pixels/pictures.json'))(
  '%s is read as Pillow reads it: in colour, in grey, and without turning',
  async (name, ...python) => {
    const ours = [
      await levelsOf(name, 3),
      await levelsOf(name, 1),
      await levelsOf(name, 3, { exifOrientation: false }),
    ];
    expect(ours.map(digest)).toEqual(python);
  },
);

test('red is the grey 76', async () => {
  expect([...(await levelsOf('red.png', 1))]).toEqual([76, 76, 76, 76]);
});

test.each(['wide.jpg', 'grey.png', 'print.jpg'])(
  'exactScaling: false shrinks %s to nearly the same levels',
  async (name) => {
    const [exact, quick] = await Promise.all(
      [true, false].map((exactScaling) =>
        readImage(
          readFileSync(fixture(`images/${name}`)),
          inputWith(processor({ size: 40 }), { handler: { exactScaling }, type: 'uint8' }),
        ),
      ),
    );
    const difference = largestDifference([...exact.data], [...quick.data]);
    expect(difference).toBeGreaterThan(0);
    expect(difference).toBeLessThan(32);
  },
);

function bmpWith(offset, value) {
  const changed = file('palette.bmp');
  changed.writeUInt16LE(value, offset);
  return changed;
}

test.each([
  ['half a BMP', file('rgb.bmp').subarray(0, 400), /damaged or cut short/],
  ['a BMP that claims more rows than it has', bmpWith(24, 0x7000), /damaged or cut short/],
  ['a run-length BMP', bmpWith(30, 1), /compressed BMP/],
  ['a BMP of 4 bits', bmpWith(28, 4), /4 bits per pixel/],
  ['a PPM', Buffer.from('P6 1 1 255 abc'), /unsupported image format; send JPEG/],
  ['uneven lists', [[1], [2, 3]], /uneven/],
])('%s gets a 400 that says why', async (_, body, message) => {
  await expect(readImage(body, inputWith({}))).rejects.toMatchObject({
    errorCode: 400,
    message: expect.stringMatching(message),
  });
});

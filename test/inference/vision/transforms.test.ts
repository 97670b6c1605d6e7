import { expect, test } from 'vitest';
import * as vision from '../../../src/public/vision.js';
import { mockContext } from '../../../src/tools/testing/index.js';
import { readFixture } from '../../support/files.js';
import { largestDifference } from '../../support/numbers.js';
import { fingerprint, noiseFile } from '../../support/pictures.js';

const { Compose, Grayscale, imageInputOf, Normalize, readImage, Resize, ToTensor } = vision;
const inputOf = (steps, dims) =>
  imageInputOf({ inputs: [{ name: 'x', type: 'float32', dims }] }, mockContext(), Compose(steps));

test.each(readFixture('twins.json').transforms)(
  "$chain gives torchvision's tensor for $size",
  async ({ chain, size, tensor: [shape, ...sums] }) => {
    const steps = chain.map(([name, ...given]) => vision[name](...given));
    const input = inputOf(steps, ['n', shape[0], 'h', 'w']);
    const { dims, data } = await readImage(await noiseFile(...size), input);
    expect(dims).toEqual(shape);
    // One level in one pixel is 0.004 or more.
    expect(largestDifference(fingerprint(data), sums)).toBeLessThan(0.002);
  },
);

test.each([
  [() => [ToTensor(), Resize(8)], /then ToTensor.*they are: ToTensor, Resize/],
  [() => [Grayscale(), ToTensor()], /Grayscale gives 1 channel\(s\), and the model takes 3/],
  [() => [ToTensor(), Normalize([0, 0], [1, 1])], /Normalize has 2 numbers/],
  [() => [Resize([9, 8]), ToTensor()], /give 8x9, and the model takes 8x8/],
  [() => [Resize(0)], /whole number above 0/],
  [() => [Normalize(0, 0)], /no deviation may be 0/],
])('a chain that cannot work is refused with its cause (%#)', (steps, message) => {
  expect(() => inputOf(steps(), ['n', 3, 8, 8])).toThrow(message);
});

test('a picture that the transforms leave at another size than the model takes gets a 400', async () => {
  await expect(
    readImage(await noiseFile(53, 131), inputOf([ToTensor()], ['n', 3, 8, 8])),
  ).rejects.toMatchObject({ errorCode: 400, message: expect.stringMatching(/53x131.*8x8/) });
});

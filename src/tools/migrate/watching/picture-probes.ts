// Pictures of other sizes, shades and formats than a sample's.

import type { Sharp } from 'sharp';
import { loadSharp } from '../../../inference/vision/picture.js';
import type { Sample } from '../../compare/samples.js';
import { stringsIn, withValue } from './json-paths.js';
import type { Probe } from './observation.js';
import { probeOf } from './text-probes.js';

/** Undefined unless the sample is a picture, or JSON with one in base64. */
export async function pictureProbes(sample: Sample, json: unknown): Promise<Probe[] | undefined> {
  const base64 = (file: Buffer): string => file.toString('base64');
  const places: [Buffer, (what: string, file: Buffer) => Probe][] =
    json === undefined
      ? [sample.body, Buffer.from(sample.body.toString(), 'base64')].map((own, isText) => [
          own,
          (what, file) => ({
            ...sample,
            name: `${sample.name} with ${what}`,
            body: isText ? Buffer.from(base64(file)) : file,
          }),
        ])
      : stringsIn(json).map(([path, text]) => [
          Buffer.from(text, 'base64'),
          (what, file) => probeOf(sample, what, withValue(json, path, base64(file))),
        ]);
  for (const [file, probeWith] of places) {
    const variants = await variantsOf(file).catch(() => undefined);
    if (variants)
      return variants.map(([what, own, isSoft]) => ({ ...probeWith(what, own), isSoft }));
  }
  return undefined;
}

async function variantsOf(file: Buffer): Promise<[string, Buffer, boolean][]> {
  const sharp = loadSharp();
  const { channels, hasAlpha } = await sharp(file).metadata();
  const isGrey = channels - Number(hasAlpha) === 1;
  const copy = (space = isGrey ? 'b-w' : 'srgb'): Sharp =>
    sharp(file, { ignoreIcc: true }).removeAlpha().toColourspace(space);
  const sized = (width: number, height: number): Sharp =>
    copy().resize(width, height, { fit: 'fill' });
  const variants: [string, Sharp, boolean?][] = [
    ['a wide picture', sized(523, 301).png()],
    ['a tall picture', sized(270, 455).jpeg()],
    ['a small picture', sized(47, 38).png()],
    ['a large picture', sized(1400, 1050).jpeg()],
    ['its negative', copy().negate().png()],
    ['a dark picture', copy().linear(0.2, 5).png()],
    ['a pale picture', copy().linear(0.2, 200).png()],
    [
      'a photo that is marked as turned',
      copy()
        .withMetadata({ orientation: 6 })
        .toColourspace(isGrey ? 'b-w' : 'srgb')
        .jpeg(),
    ],
    [`a ${isGrey ? 'colour' : 'grey'} picture`, copy(isGrey ? 'srgb' : 'b-w').png(), !isGrey],
    ['a picture with a palette', copy('srgb').png({ palette: true }), true],
    [
      'a translucent picture',
      sharp(await copy('srgb').png().toBuffer())
        .ensureAlpha(0.4)
        .png(),
      true,
    ],
  ];
  return Promise.all(
    variants.map(async ([what, image, isSoft = false]) => [what, await image.toBuffer(), isSoft]),
  );
}

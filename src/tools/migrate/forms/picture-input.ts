// The ways from a request to a vision model's input.

import type { Context } from '../../../sdk/handler/context.js';
import type { Observation } from '../watching/observation.js';
import type { Study } from '../watching/observe.js';
import type { Form } from './best-fit.js';
import { literalOf, objectOf, REFUSED, valueOf } from './code.js';
import { sourcesOf } from './sources.js';

export interface PictureForm extends Form {
  /** Undefined where a Hugging Face image processor has the steps. */
  transforms?: string[];
  /** Whether it turns a photo as its EXIF orientation says. */
  turns: boolean;
  readsWholeBody: boolean;
}

export const composed = (transforms: readonly string[]): string =>
  `Compose([\n${transforms.map((step) => `  ${step},\n`).join('')}])`;

export function transformsOf({ transforms, statistics }: Observation, isFitted = false): string[] {
  const call = (name: string, given: unknown[]): string =>
    `${name}(${given.map(literalOf).join(', ')})`;
  const steps = transforms.map(({ name, arguments: given }) => {
    const shown = given.map((value) =>
      Array.isArray(value) && value.length === 1 && name !== 'Normalize'
        ? (value[0] as unknown)
        : value,
    );
    while ([null, 'bilinear', ...(name === 'Grayscale' ? [1] : [])].includes(shown.at(-1) as null))
      shown.pop();
    // torchvision's CenterCrop keeps one number as a pair.
    const [size] = shown;
    if (name === 'CenterCrop' && Array.isArray(size) && size[0] === size[1]) shown[0] = size[0];
    return call(name, shown);
  });
  const isNormalizing = (step: string): boolean => step.startsWith('Normalize');
  const last =
    isFitted && statistics ? [call('Normalize', statistics)] : steps.filter(isNormalizing);
  return [...steps.filter((step) => !isNormalizing(step)), 'ToTensor()', ...last];
}

export async function pictureForms(
  study: Study,
  model: object,
  contextWith: (handler: Record<string, unknown>) => Context,
  hasProcessor: boolean,
): Promise<PictureForm[]> {
  const { example, observations } = study;
  const [[name = '', tensor] = []] = Object.entries(example.calls[0]?.inputs ?? {});
  // A handler may convert only a picture that needs it.
  const seen = [
    example,
    ...observations.filter(
      ({ kind, transforms }) => kind === 'probe' && transforms.length > example.transforms.length,
    ),
  ];
  const chains = new Map(
    seen
      .flatMap((one) => [false, true].map((isFitted) => transformsOf(one, isFitted)))
      .map((chain) => [chain.join(), chain]),
  );
  const forms: PictureForm[] = [];
  for (const transforms of hasProcessor ? [undefined] : chains.values()) {
    for (const turns of [false, true]) {
      const steps = transforms ? `, ${composed(transforms)}` : '';
      const context = contextWith({ exifOrientation: turns });
      const input = await valueOf(`imageInputOf(model, context${steps})`, { model, context });
      for (const { code } of input === REFUSED ? [] : sourcesOf(study)) {
        const feeds = objectOf([
          [name, tensor?.dims.length === 3 ? 'picture' : 'stack([picture])'],
        ]);
        forms.push({
          code: `const picture = await readImage(${code}, input, cost);\nreturn ${feeds};`,
          scope: { input },
          transforms,
          turns,
          readsWholeBody: code === 'body',
        });
      }
    }
  }
  return forms;
}

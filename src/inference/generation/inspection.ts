// The generation settings of a model that would not be honoured.

import type { Inspection, Unsupported } from '../../formats/model-dir/unsupported.js';
import { complaintAbout } from '../../formats/values/expects.js';
import { changesNothing, RULES, UNIMPLEMENTED, type GeneratorKind } from './setting-rules.js';
import { statedSettings } from './stated-settings.js';

const HANDLER_SECTION = `the "handler:" section of the model's config`;

export function generationInspection(kind: GeneratorKind): Inspection {
  return (model) => {
    const stated = statedSettings(model, kind);
    for (const [name, value] of Object.entries(model.handler))
      if (value !== null) stated.set(name, { value, file: HANDLER_SECTION });

    return [...stated].flatMap(([name, { value, file }]): Unsupported[] => {
      const instead = shortfallOf(name, value);
      return instead === undefined ? [] : [{ name, file, instead }];
    });
  };
}

/** A name that neither table knows does not change Python's answer either. */
function shortfallOf(name: string, value: unknown): string | undefined {
  if (Object.hasOwn(UNIMPLEMENTED, name))
    return changesNothing(name, value) ? undefined : UNIMPLEMENTED[name]?.instead;
  if (!Object.hasOwn(RULES, name)) return undefined;
  const complaint = complaintAbout(name, RULES[name as keyof typeof RULES], value);
  return complaint && `${complaint}, so it is ignored`;
}

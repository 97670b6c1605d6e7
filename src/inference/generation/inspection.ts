// The generation settings of a model that would not be honoured.

import type { Inspection, ModelFiles, Unsupported } from '../../formats/model-dir/unsupported.js';
import { complaintAbout } from '../../formats/values/expects.js';
import {
  changesNothing,
  conflictsIn,
  rulesFor,
  UNIMPLEMENTED,
  type GeneratorKind,
} from './setting-rules.js';
import { entriesFor, statedSettings } from './stated-settings.js';
import { wantedSettings } from './usual-settings.js';

const HANDLER_SECTION = `the "handler:" section of the model's config`;

export function generationInspection(kind: GeneratorKind): Inspection {
  return (model) => {
    const found = entriesFor(model, kind).flatMap((entry) => inspectEntry(model, kind, entry));
    return [...new Map(found.map((finding) => [finding.name, finding])).values()];
  };
}

function inspectEntry(model: ModelFiles, kind: GeneratorKind, entry: string): Unsupported[] {
  const stated = statedSettings(model, kind, entry);
  const conflicts = conflictsIn(wantedSettings(stated, model.handler, kind));
  for (const [name, value] of Object.entries(model.handler))
    if (value !== null) stated.set(name, { value, file: HANDLER_SECTION });

  return [...stated].flatMap(([name, { value, file }]): Unsupported[] => {
    const instead =
      shortfallOf(name, value, kind) ?? conflicts.find((one) => one.name === name)?.instead;
    return instead === undefined ? [] : [{ name, file, instead }];
  });
}

/** A name that neither table knows does not change Python's answer either. */
function shortfallOf(name: string, value: unknown, kind: GeneratorKind): string | undefined {
  if (Object.hasOwn(UNIMPLEMENTED, name))
    return changesNothing(name, value) ? undefined : UNIMPLEMENTED[name]?.instead;
  const rules = rulesFor(kind);
  if (!Object.hasOwn(rules, name)) return undefined;
  const complaint = complaintAbout(name, rules[name as keyof typeof rules], value);
  return complaint && `${complaint}, so it is ignored`;
}

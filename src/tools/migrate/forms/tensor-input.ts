// The ways from lists of numbers in a request to a model's inputs.

import { isRecord } from '../../../formats/values/record.js';
import { asJson } from '../../../sdk/handler/body.js';
import { differenceFrom } from '../../testing/recording.js';
import { bodyOf, fieldsOf } from '../watching/observation.js';
import type { Study } from '../watching/observe.js';
import type { Form } from './best-fit.js';
import { literalOf, objectOf, valueOf } from './code.js';
import { fieldCode } from './sources.js';

export async function tensorForms({ example, observations }: Study): Promise<Form[]> {
  const body = bodyOf(example);
  const json = asJson(body);
  const asked = fieldsOf(observations).map(({ path }) => fieldCode(path));
  const held = Object.keys(isRecord(json) ? json : {}).map((key) => fieldCode([key]));
  // Named features make one row.
  const places = ['asJson(body)', ...new Set([...asked, ...held]), `[${asked.join(', ')}]`];
  const entries: [string, string][] = [];
  for (const [name, tensor] of Object.entries(example.calls[0]?.inputs ?? {})) {
    const codes = places.flatMap((place) =>
      [place, `[${place}]`, `[[${place}]]`].map(
        (lists) => `toTensor(${lists}, ${literalOf(tensor.type)})`,
      ),
    );
    let found: string | undefined;
    for (const code of codes)
      if (!found && !differenceFrom({ tensor }, { tensor: await valueOf(code, { body }) }, 0))
        found = code;
    if (!found) return [];
    entries.push([name, found]);
  }
  return [{ code: `return ${objectOf(entries)};` }];
}

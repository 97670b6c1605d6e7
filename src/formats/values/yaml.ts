import { readFileSync } from 'node:fs';
import { boolYaml11Tag, defineScalarTag, loadAll, NOT_RESOLVED, YAML11_SCHEMA } from 'js-yaml';
import { isRecord } from './record.js';
import { decodeText } from './text.js';

// TorchServe reads YAML 1.1, but neither of its parsers takes a lone `y` or `n` for a boolean.
const schema = YAML11_SCHEMA.withTags(
  defineScalarTag(boolYaml11Tag.tagName, {
    ...boolYaml11Tag,
    resolve: (source, ...rest) =>
      source.length === 1 ? NOT_RESOLVED : boolYaml11Tag.resolve(source, ...rest),
  }),
);

/** Reads a YAML file whose top level is a mapping. An empty file is an empty mapping. */
export function readYamlMapping(path: string): Record<string, unknown> {
  const text = decodeText(readFileSync(path));
  if (text === undefined) throw new Error('it is not UTF-8 text');
  try {
    return parseYamlMapping(text);
  } catch (cause) {
    // Text copied from a web page has these, and the parser's excerpt shows them as spaces.
    const line = text.split('\n').findIndex((one) => /^[^#]*\u00a0/.test(one)) + 1;
    if (line === 0) throw cause;
    throw new Error(
      `line ${line} has a no-break space, which YAML does not take for a space: ${(cause as Error).message}`,
      { cause },
    );
  }
}

export function parseYamlMapping(text: string): Record<string, unknown> {
  // `json` lets a repeated key replace the earlier one, as it does in TorchServe.
  const documents = loadAll(text, { schema, json: true });
  if (documents.length > 1) throw new Error('it holds several YAML documents; expected one');
  const mapping = documents[0] ?? {};
  if (!isRecord(mapping)) throw new Error('expected "key: value" lines at its top level');
  return mapping;
}

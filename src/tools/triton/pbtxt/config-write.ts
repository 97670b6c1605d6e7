import { CONFIG_SCHEMA, type Schema, type TritonConfig, type Type } from './config-schema.js';

/** The text of a config, laid out as in Triton's own examples. */
export function formatConfig(config: TritonConfig): string {
  return messageLines(config, CONFIG_SCHEMA)
    .map((line) => `${line}\n`)
    .join('');
}

function messageLines(message: object, schema: Schema): string[] {
  return Object.entries(schema).flatMap(([name, type]) => {
    const value = (message as Record<string, unknown>)[name];
    return value === undefined ? [] : fieldLines(name, value, type);
  });
}

export function fieldLines(name: string, value: unknown, type: Type): string[] {
  if (typeof type === 'string' || 'enum' in type) return [`${name}: ${scalarText(value, type)}`];
  if ('message' in type) return braces(`${name} `, messageLines(value as object, type.message));
  if ('map' in type) {
    return Object.entries(value as Record<string, unknown>).flatMap(([key, item]) =>
      fieldLines(name, { key, value: item }, { message: { key: 'string', value: type.map } }),
    );
  }
  const [items, itemType] = [value as object[], type.list];
  if (typeof itemType === 'string' || !('message' in itemType))
    return [
      `${name}: [ ${items.map((item) => scalarText(item, itemType)).join(', ')} ]`.replace(
        '[  ]',
        '[ ]',
      ),
    ];
  const blocks = items.map((item) => braces('', messageLines(item, itemType.message)).join('\n'));
  return blocks.length > 0 ? [`${name} [`, ...indented(blocks.join(',\n').split('\n')), ']'] : [];
}

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

function braces(before: string, lines: string[]): string[] {
  return lines.length > 0 ? [`${before}{`, ...indented(lines), '}'] : [`${before}{ }`];
}

function scalarText(value: unknown, type: Type): string {
  if (type !== 'string') return String(value);
  const octal = (byte: number): string => `\\${byte.toString(8).padStart(3, '0')}`;
  const escaped = String(value)
    .replace(/["\\]/g, '\\$&')
    .replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, (control) => [...Buffer.from(control)].map(octal).join(''));
  return `"${escaped}"`;
}

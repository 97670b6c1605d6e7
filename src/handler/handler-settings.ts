import type { Context } from './context.js';

/**
 * One of the handler's own settings, from `handler:` in the model's config; undefined if it is not
 * set. A value that `accepts` refuses fails the load, with `expected` in the message.
 */
export function handlerSetting<Value>(
  context: Context,
  name: string,
  expected: string,
  accepts: (value: unknown) => value is Value,
): Value | undefined {
  const value = context.modelYamlConfig.handler?.[name] ?? undefined;
  if (value === undefined || accepts(value)) return value;
  throw new Error(`handler.${name} must be ${expected}, not ${JSON.stringify(value)}`);
}

export function countSetting(context: Context, name: string): number | undefined {
  const isCount = (value: unknown): value is number => Number.isInteger(value) && Number(value) > 0;
  return handlerSetting(context, name, 'a whole number above 0', isCount);
}

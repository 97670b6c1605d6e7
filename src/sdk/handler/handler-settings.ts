import type { Context } from './context.js';
import { PredictionException } from './errors.js';
import {
  complaintAbout,
  firstComplaint,
  type Rule,
  type Rules,
} from '../../formats/values/expects.js';

/**
 * One of the handler's own settings, from `handler:` in the model's config; undefined if it is not
 * set. A value that breaks the rule fails the load.
 */
export function handlerSetting<Value>(
  context: Context,
  name: string,
  rule: Rule<Value>,
): Value | undefined {
  context.settingsRead.add(name);
  const value = context.modelYamlConfig.handler?.[name] ?? undefined;
  if (value === undefined || rule.accepts(value)) return value;
  throw new Error(`handler.${complaintAbout(name, rule, value)}`);
}

/** Those of the settings that the model's config gives. */
export function handlerSettings<Values>(context: Context, rules: Rules<Values>): Partial<Values> {
  const entries = Object.entries<Rule<unknown>>(rules).map(([name, rule]) => [
    name,
    handlerSetting(context, name, rule),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as Partial<Values>;
}

/**
 * A request's parameters. A null is as good as absent.
 * @throws PredictionException with 400 for one that is unknown, or breaks its rule
 */
export function readParameters<Values>(
  given: Record<string, unknown>,
  rules: Rules<Values>,
): Partial<Values> {
  const entries = Object.entries(given).filter(([, value]) => value !== null);
  const complaint = firstComplaint(
    entries,
    rules,
    (name, known) => `${name} is not supported; the parameters are: ${known.join(', ') || 'none'}`,
  );
  if (complaint) throw new PredictionException(`Invalid parameter: ${complaint}`, 400);
  return Object.fromEntries(entries) as Partial<Values>;
}

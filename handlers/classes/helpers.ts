import { scoresByLabel } from '../../src/inference/onnx/labels.js';
import type { Context } from '../../src/sdk/handler/context.js';

/** BaseHandler times these itself. */
const STEPS = ['preprocess', 'inference', 'postprocess'];

/** Without a mapping a class is named by its number. One that a mapping lacks is an error, as in Python. */
export function labellerOf(mapping: Record<string, string> | null): (index: number) => string {
  return (index) => {
    const label = mapping ? mapping[index] : String(index);
    if (label === undefined) throw new Error(`The labels have none for class ${index}`);
    return label;
  };
}

/**
 * For each row of scores, a map from label to score in that order.
 *
 * @param classes The class of each score. By default, its position.
 */
export function mapClassToLabel(
  probs: readonly ArrayLike<number>[],
  mapping: Record<string, string> | null = null,
  classes?: readonly ArrayLike<number>[],
): Map<string, number>[] {
  return probs.map((scores, row) =>
    scoresByLabel(
      Array.from(scores, (score, at) => ({ score, index: classes?.[row]?.[at] ?? at })),
      labellerOf(mapping),
    ),
  );
}

/** A decorator for a handler's method. With `handler.profile`, its time is the metric `ts_handler_<name>`. */
export function timed<Handler extends { context?: Context }, Args extends unknown[], Result>(
  method: (this: Handler, ...args: Args) => Result,
  { name }: { name: string | symbol } = method,
): (this: Handler, ...args: Args) => Result {
  if (STEPS.includes(String(name))) return method;
  return function (...args) {
    if (!this.context?.modelYamlConfig.handler?.profile) return method.apply(this, args);
    const [{ metrics }, start] = [this.context, performance.now()];
    const record = <Value>(value: Value): Value => {
      metrics.addTime(`ts_handler_${String(name)}`, performance.now() - start);
      return value;
    };
    const result = method.apply(this, args);
    return result instanceof Promise ? (result.then(record) as Result) : record(result);
  };
}

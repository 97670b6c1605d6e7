import type { Context } from '../../src/sdk/handler/context.js';

/** BaseHandler times these itself. */
const STEPS = ['preprocess', 'inference', 'postprocess'];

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

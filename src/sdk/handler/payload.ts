import { isRecord } from '../../formats/values/record.js';

/**
 * The content of an input. Under an envelope it may come wrapped, as TorchServe's handlers take it:
 * in a KServe v2 tensor's `data`, or in an instance's `data` or `body`.
 */
export function payloadOf(input: unknown): unknown {
  return isRecord(input) ? (input.data ?? input.body ?? input) : input;
}

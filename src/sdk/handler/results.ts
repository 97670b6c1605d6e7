import { PredictionException } from './errors.js';

/** @throws PredictionException with TorchServe's message, unless there is one result per request */
export function checkResults(
  results: unknown,
  expected: number,
): asserts results is readonly unknown[] {
  if (!Array.isArray(results)) {
    const type = Object.prototype.toString.call(results).slice(8, -1);
    console.error(`The handler must give an array with one result per request, but gave: ${type}`);
    throw new PredictionException('Invalid model predict output', 503);
  }
  if (results.length !== expected) {
    console.error(`The handler gave ${results.length} results for a batch of ${expected}`);
    throw new PredictionException('number of batch response mismatched', 503);
  }
}

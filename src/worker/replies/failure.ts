// From anything that went wrong to the code and message that a client sees.

import type { ErrorDetail } from '../../formats/model-dir/settings.js';
import { UnfitValueError } from '../../formats/tensor/to-tensor.js';
import type { Refusal } from '../../sdk/handler/error-shape.js';
import { FieldError, messageOf, PredictionException } from '../../sdk/handler/errors.js';

export interface Failure extends Refusal {
  /** Fails the other requests of the batch too, where the frontend still allows that. */
  wholeBatch?: boolean;
}

export const UNSUPPORTED_OUTPUT: Failure = {
  code: 503,
  message: 'Unsupported model output data type.',
};

/** A frame's code and message reach every request, and a request's own failure can quote its values. */
export const ANOTHER_FAILED: Failure = {
  code: 503,
  message:
    'A request of this batch failed, and the frontend cannot fail it alone for gRPC or a workflow. It may be another request, so try again. The model log has the cause',
};

const MAX_MESSAGE_LENGTH = 4096;
const OUT_OF_MEMORY =
  /Failed to allocate memory|bad_alloc|Array buffer allocation failed|CUDA.*out of memory|_STATUS_ALLOC_FAILED|smaller than requested bytes/i;

/** Also logs it: the client may be told less than the operator needs. */
export function failureOf(thrown: unknown, detail: ErrorDetail): Failure {
  if (thrown instanceof PredictionException && thrown.name === 'HookFailure')
    return failureOf(thrown.cause, detail);
  if (thrown instanceof UnfitValueError)
    return failureOf(new PredictionException(`Invalid input: ${thrown.message}`, 400), detail);
  if (thrown instanceof PredictionException) {
    const { errorCode: code } = thrown;
    const message = shorten(messageOf(thrown));
    console.warn(`Request failed with ${code}: ${message}`);
    if (thrown instanceof FieldError)
      return { code, message, field: thrown.field, kind: thrown.kind };
    // As a frame's code, 200 would mean success.
    if (Number.isInteger(code) && code > 200 && code <= 999) return { code, message };
    return { code: 500, message: `${message} (${String(code)} is not an error status)` };
  }

  logThrown('Prediction failed:', thrown);
  if (isOutOfMemory(thrown)) return { code: 507, message: 'Out of resources' };
  if (detail === 'none') return { code: 503, message: 'Prediction failed' };
  const stack = detail === 'stack' && thrown instanceof Error ? framesOf(thrown) : '';
  return { code: 503, message: shorten(`Prediction failed: ${messageOf(thrown)}${stack}`) };
}

export function loadFailureOf(thrown: unknown): Failure {
  logThrown('The model failed to load:', thrown);
  return isOutOfMemory(thrown)
    ? { code: 507, message: 'System out of memory' }
    : { code: 500, message: shorten(messageOf(thrown)) };
}

export function logThrown(heading: string, thrown: unknown): void {
  try {
    console.error(heading, thrown);
  } catch {
    console.error(heading, messageOf(thrown));
  }
}

/** The frontend's own error shape. It names this type for every error that a worker reports. */
export function errorBodyOf({ code, message }: Failure): object {
  return { code, type: 'InternalServerException', message };
}

function isOutOfMemory(thrown: unknown): boolean {
  // A parser quotes the text that it refuses.
  return (
    !(thrown instanceof SyntaxError) &&
    OUT_OF_MEMORY.test(messageOf(thrown).slice(0, MAX_MESSAGE_LENGTH))
  );
}

function framesOf({ stack }: Error): string {
  const start = typeof stack === 'string' ? stack.indexOf('\n    at ') : -1;
  return start < 0 ? '' : (stack ?? '').slice(start);
}

function shorten(message: string): string {
  return message.length > MAX_MESSAGE_LENGTH
    ? `${message.slice(0, MAX_MESSAGE_LENGTH)}...`
    : message;
}

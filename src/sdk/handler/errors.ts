import { inspect } from 'node:util';

// A package that a handler loads at run time can bring a second copy of these classes.
const BRAND = Symbol.for('torchserve-node.PredictionException');

/**
 * An error with its own HTTP status. Thrown from a batch-level function it fails the batch;
 * returned in a result's place, or thrown from a per-request hook, it fails that request alone.
 */
export class PredictionException extends Error {
  override name = 'PredictionException';

  constructor(
    message: string,
    readonly errorCode = 500,
  ) {
    super(message);
  }

  /** @internal */
  get [BRAND](): true {
    return true;
  }

  /** @internal */
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (this !== PredictionException) return super[Symbol.hasInstance](value);
    return typeof value === 'object' && value !== null && BRAND in value;
  }
}

/** A refusal that names the field at fault, and its kind, for clients whose errors have a place for those. */
export class FieldError extends PredictionException {
  constructor(
    message: string,
    readonly field: string | undefined,
    readonly kind?: string,
    errorCode = 400,
  ) {
    super(message, errorCode);
  }
}

/** Carries whatever a per-request hook threw to the service, in that request's place. */
class HookFailure extends PredictionException {
  override name = 'HookFailure';

  constructor(override readonly cause: unknown) {
    super(`Prediction failed: ${messageOf(cause)}`, 503);
  }
}

export function asRequestFailure(thrown: unknown): PredictionException {
  return thrown instanceof PredictionException ? thrown : new HookFailure(thrown);
}

/** Refuses a request with a 400. */
export function invalidInput(reason: string): never {
  throw new PredictionException(`Invalid input: ${reason}`, 400);
}

export function cannotExplain(): PredictionException {
  return new PredictionException("This model's handler does not give explanations", 501);
}

/** Anything can be thrown, including values that throw when turned into text. */
export function messageOf(thrown: unknown): string {
  try {
    if (thrown instanceof Error) return String(thrown.message) || thrown.name;
    return typeof thrown === 'string' ? thrown : inspect(thrown, { breakLength: Infinity });
  } catch {
    return 'a value that cannot be printed';
  }
}

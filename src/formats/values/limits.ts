/** How deep arrays and objects may nest, in a request or in a result. */
export const MAX_DEPTH = 512;

export class TooDeepError extends Error {
  override name = 'TooDeepError';

  constructor(format: string) {
    super(`The ${format} is nested more than ${MAX_DEPTH} levels deep`);
  }
}

/** A result holds something that cannot be written without changing its meaning. */
export class UnsupportedValueError extends Error {
  override name = 'UnsupportedValueError';
}

/** A result would be larger than allowed; found before it is written out. */
export class TooLargeError extends Error {
  override name = 'TooLargeError';
}

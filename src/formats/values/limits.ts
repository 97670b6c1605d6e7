/** How deep arrays and objects may nest, in a request or in a result. */
export const MAX_DEPTH = 512;

export class TooDeepError extends Error {
  override name = 'TooDeepError';

  constructor(format: string) {
    super(`The ${format} is nested more than ${MAX_DEPTH} levels deep`);
  }
}

export class TooManyError extends Error {
  override name = 'TooManyError';
}

/** How many more lists, maps and other objects may be decoded. One byte can make one of 200. */
export class Allowance {
  constructor(private left = Infinity) {}

  /** @throws TooManyError */
  take(count: number): void {
    if ((this.left -= count) < 0) throw new TooManyError('The body has too many objects');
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

import type { Header } from './messages.js';

/** A request's headers, kept as wire bytes: most handlers read none, so none is decoded unasked. */
export class RequestHeaders implements Iterable<Header> {
  /** `frame` holds length-prefixed names and values from `start` to `end`. */
  constructor(
    private readonly frame: Buffer,
    private readonly start = 0,
    private readonly end = frame.length,
  ) {}

  static from(headers: Iterable<Header> | Record<string, string>): RequestHeaders {
    const pairs = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
    const fields = pairs.flat().map((text) => {
      const field = Buffer.allocUnsafe(4 + Buffer.byteLength(text));
      field.writeInt32BE(field.write(text, 4));
      return field;
    });
    return new RequestHeaders(Buffer.concat(fields));
  }

  /**
   * Ignores case, but prefers the exact name: the frontend adds `explain` beside any `Explain`
   * that the client sent.
   */
  get(name: string): string | undefined {
    const length = Buffer.byteLength(name);
    let loose: string | undefined;
    for (let at = this.start; at < this.end;) {
      const valueAt = this.after(at);
      if (valueAt - at - 4 === length) {
        const candidate = this.textAt(at);
        if (candidate === name) return this.textAt(valueAt);
        if (candidate.toLowerCase() === name.toLowerCase()) loose ??= this.textAt(valueAt);
      }
      at = this.after(valueAt);
    }
    return loose;
  }

  *[Symbol.iterator](): Iterator<Header> {
    for (let at = this.start; at < this.end;) {
      const valueAt = this.after(at);
      yield [this.textAt(at), this.textAt(valueAt)];
      at = this.after(valueAt);
    }
  }

  private after(field: number): number {
    return field + 4 + this.frame.readInt32BE(field);
  }

  private textAt(field: number): string {
    return this.frame.toString('utf8', field + 4, this.after(field));
  }
}

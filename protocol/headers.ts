export type Header = readonly [name: string, value: string];

const NOT_ASCII = /[\u0080-\uffff]/;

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
    const wanted = NOT_ASCII.test(name) ? Buffer.from(name).toString('latin1') : name;
    let loose: number | undefined;
    for (let at = this.start; at < this.end;) {
      const valueAt = this.after(at);
      const match = valueAt - at - 4 === wanted.length && this.matchAt(at + 4, wanted);
      if (match === 'exact') return this.textAt(valueAt);
      if (match === 'loose') loose ??= valueAt;
      at = this.after(valueAt);
    }
    return loose === undefined ? undefined : this.textAt(loose);
  }

  *[Symbol.iterator](): Iterator<Header> {
    for (let at = this.start; at < this.end;) {
      const valueAt = this.after(at);
      yield [this.textAt(at), this.textAt(valueAt)];
      at = this.after(valueAt);
    }
  }

  /** Compares the bytes themselves, since the worker asks each request for several headers. */
  private matchAt(start: number, wanted: string): 'exact' | 'loose' | false {
    let match: 'exact' | 'loose' = 'exact';
    for (let index = 0; index < wanted.length; index++) {
      const byte = this.frame[start + index] as number;
      const code = wanted.charCodeAt(index);
      if (byte === code) continue;
      const lower = code | 0x20;
      if ((byte | 0x20) !== lower || lower < 0x61 || lower > 0x7a) return false;
      match = 'loose';
    }
    return match;
  }

  private after(field: number): number {
    return field + 4 + this.frame.readInt32BE(field);
  }

  private textAt(field: number): string {
    return this.frame.toString('utf8', field + 4, this.after(field));
  }
}

import { setField } from '../../formats/values/record.js';
import { watchForLookUp } from './header-look-up.js';

export interface HeaderSource extends Iterable<readonly [string, string]> {
  get(name: string): string | undefined;
}

interface Parameter {
  name: string;
  contentType: string;
  value?: Uint8Array;
}

/** The headers of one request, and the status and headers of its response. */
export class RequestProcessor {
  /** @internal Whether it came as `{"instances": [...]}`, where an instance may be one row of a batch. */
  hasRows = false;

  readonly #request: HeaderSource;
  readonly #parameters: readonly Parameter[];
  readonly #response: Record<string, string> = {};
  #status = 200;
  #phrase: string | null = null;
  #askedForExplain = false;
  #explainLookUps: (() => boolean)[] | undefined;

  constructor(requestHeaders?: Record<string, string>);
  /** @internal */
  constructor(headers: HeaderSource, parameters: readonly Parameter[]);
  constructor(
    headers: HeaderSource | Record<string, string> = {},
    parameters: readonly Parameter[] = [],
  ) {
    this.#request = Symbol.iterator in headers ? headers : sourceOf(headers);
    this.#parameters = parameters;
  }

  /** @internal Whether the handler has asked for the `explain` header by name. */
  get sawExplain(): boolean {
    return this.#askedForExplain || !!this.#explainLookUps?.some((wasLookedUp) => wasLookedUp());
  }

  /** @internal As they came, with each of those that share a name. */
  get parameters(): readonly Parameter[] {
    return this.#parameters;
  }

  /** Ignores case. */
  getRequestProperty(key: string): string | undefined {
    if (key.length === 7 && key.toLowerCase() === 'explain') this.#askedForExplain = true;
    return this.#request.get(key);
  }

  getRequestProperties(): Record<string, string> {
    const headers = Object.fromEntries(this.#request);
    if (headers.explain !== 'True') return headers;
    const { watched, wasLookedUp } = watchForLookUp(headers, 'explain');
    (this.#explainLookUps ??= []).push(wasLookedUp);
    return watched;
  }

  /** The content type that a parameter, such as a multipart field, was sent with. */
  getParameterContentType(name: string): string | undefined {
    return this.#parameters.findLast((parameter) => parameter.name === name)?.contentType;
  }

  reportStatus(code: number, reasonPhrase: string | null = null): void {
    this.#status = code;
    this.#phrase = reasonPhrase;
  }

  getResponseStatusCode(): number {
    return this.#status;
  }

  getResponseStatusPhrase(): string | null {
    return this.#phrase;
  }

  /** Replaces a header of the same name, in whatever case. */
  addResponseProperty(key: string, value: string): void {
    setField(this.#response, keyIn(this.#response, key) ?? key, value);
  }

  getResponseHeaders(): Record<string, string> {
    return this.#response;
  }

  getResponseHeader(key: string): string | undefined {
    return valueIn(this.#response, key);
  }
}

function keyIn(headers: Record<string, string>, name: string): string | undefined {
  return Object.keys(headers).find((key) => key.toLowerCase() === name.toLowerCase());
}

function valueIn(headers: Record<string, string>, name: string): string | undefined {
  const key = keyIn(headers, name);
  return key === undefined ? undefined : headers[key];
}

function sourceOf(headers: Record<string, string>): HeaderSource {
  return {
    get: (name) => valueIn(headers, name),
    [Symbol.iterator]: () => Object.entries(headers).values(),
  };
}

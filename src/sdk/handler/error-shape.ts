/** A failed request, as its client is told of it. */
export interface Refusal {
  code: number;
  message: string;
  /** What a `FieldError` adds. */
  field?: string;
  kind?: string;
}

/** How errors are written for a client that expects another shape than the frontend's. */
export interface ErrorShape {
  body(refusal: Refusal): object;
  /** What ends a response that has begun with this content type. */
  lastChunk(refusal: Refusal, contentType: string): string;
}

// An OTLP/HTTP receiver on a free loopback port.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { afterAll, expect } from 'vitest';

const stoppers = [];
afterAll(() => stoppers.forEach((stop) => stop()));

/** A caller's span, and the header that names it. */
export function caller(flags = '01') {
  const [traceId, spanId] = [16, 8].map((size) => randomBytes(size).toString('hex'));
  return { traceId, spanId, traceparent: `00-${traceId}-${spanId}-${flags}` };
}

const valuesOf = (attributes = []) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

export async function startCollector(answer = (response) => response.end()) {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    answer(response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stop = () => (server.close(), server.closeAllConnections());
  stoppers.push(stop);

  const spans = () =>
    posts
      .flatMap(({ body }) => JSON.parse(body).resourceSpans)
      .flatMap(({ resource, scopeSpans }) =>
        scopeSpans
          .flatMap((scope) => scope.spans)
          .map((span) => ({
            ...span,
            attributes: valuesOf(span.attributes),
            resource: valuesOf(resource.attributes),
            start: BigInt(span.startTimeUnixNano),
            end: BigInt(span.endTimeUnixNano),
          })),
      );
  const below = ({ traceId, spanId }) =>
    spans()
      .filter((span) => span.traceId === traceId && span.parentSpanId === spanId)
      .sort((a, b) => Number(a.start - b.start));
  const outline = (parent) =>
    below(parent)
      .map((span) => `${span.name}(${outline(span)})`)
      .join(' ');
  return {
    posts,
    spans,
    below,
    /** The names of all spans below this one, each with its children in brackets. */
    outline,
    stop,
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_BSP_SCHEDULE_DELAY: '10',
    },
    /** Waits for the request's span, which is sent after its children. */
    async spanOf(parent) {
      await expect.poll(() => below(parent), { timeout: 10_000 }).toHaveLength(1);
      return below(parent)[0];
    },
  };
}

import { once } from 'node:events';
import { Agent, request, type IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { percentile } from './statistics.js';
import type { Server } from './servers.js';

export interface Load {
  bodies: readonly (Buffer | string)[];
  contentType: string;
  clients: number;
}

export interface Outcome {
  answers: Buffer[];
  perSecond: number;
  p99: number;
}

/** Sends every body once. Each client sends its next as soon as it has an answer. */
export function sendAll(server: Server, path: string, load: Load): Promise<Outcome> {
  return server.awake(async () => {
    const agent = new Agent({ keepAlive: true });
    const options = { method: 'POST', agent, headers: { 'Content-Type': load.contentType } };
    const [answers, latencies] = [new Array<Buffer>(), new Array<number>()];
    const queue = load.bodies.entries();
    const client = async (): Promise<void> => {
      for (const [index, body] of queue) {
        const sent = performance.now();
        const call = request(server.url + path, options).end(body);
        const [response] = (await once(call, 'response')) as [IncomingMessage];
        answers[index] = await buffer(response);
        latencies.push(performance.now() - sent);
        if (response.statusCode !== 200)
          throw new Error(
            `${server.url}${path} said ${response.statusCode}: ${String(answers[index])}`,
          );
      }
    };
    const start = performance.now();
    await Promise.all(Array.from({ length: load.clients }, client));
    const perSecond = (1000 * answers.length) / (performance.now() - start);
    agent.destroy();
    return { answers, perSecond, p99: percentile(latencies, 0.99) };
  });
}

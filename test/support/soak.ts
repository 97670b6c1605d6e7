import { Agent, request } from 'node:http';
import { outputOf } from './command.js';

// V8 enlarges its young generation in steps of many megabytes, at any time. That would hide a leak, or look like one.
process.env.NODE_OPTIONS = '--max-semi-space-size=4';

const agent = new Agent({ keepAlive: true });

/** Resolves with the answer, or with nothing for a request that is abandoned as soon as it is sent. */
export function send(url, script, abandons) {
  return new Promise((resolve, reject) => {
    const sent = request(
      url,
      { method: 'POST', agent: abandons ? false : agent, timeout: 60_000 },
      (response) => {
        response
          .toArray()
          .then(
            (parts) =>
              resolve({ status: response.statusCode, body: Buffer.concat(parts).toString() }),
            reject,
          );
      },
    );
    sent
      .on('timeout', () => sent.destroy(new Error('no answer came')))
      .on('error', abandons ? () => resolve(null) : reject);
    sent.end(
      typeof script === 'string' ? script : JSON.stringify(script),
      () => abandons && setTimeout(() => (sent.destroy(), resolve(null)), 2),
    );
  });
}

export const residentMegabytes = async (pid) =>
  Math.round(Number(await outputOf('ps', ['-o', 'rss=', '-p', String(pid)])) / 1024);

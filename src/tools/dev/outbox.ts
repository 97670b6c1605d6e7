// What clients have yet to read. As in the frontend, a slow client does not hold up its model.
// The frontend keeps any amount for it; here there is a limit.

import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const MAX_UNREAD_MB = 64;
const STALLED_MS = 2000;
/** A large body goes in pieces, so that a client is seen to be reading it. */
const PIECE_BYTES = 2 ** 20;
/** About what a waiting piece takes beside its bytes, which is most of what a token takes. */
const PIECE_OVERHEAD = 1024;

const behind = new Set<Outbox>();

/** Writes one response's body, in order and at its client's pace. */
export class Outbox {
  private unread = 0;
  private lastRead = 0;
  private written = Promise.resolve();

  constructor(private readonly client: ServerResponse) {}

  /** The response itself is not told of a disconnect while an earlier one holds the connection. */
  get isOpen(): boolean {
    return !this.client.req.socket.destroyed;
  }

  /** Resolves when all outboxes together are within the limit. */
  static async room(): Promise<void> {
    for (;;) {
      let total = 0;
      let furthest: Outbox | undefined;
      for (const outbox of behind) {
        if (!outbox.isOpen) behind.delete(outbox);
        else {
          total += outbox.unread;
          if (outbox.unread > (furthest?.unread ?? 0)) furthest = outbox;
        }
      }
      if (!furthest || total <= MAX_UNREAD_MB * 2 ** 20) return;
      if (performance.now() - furthest.lastRead < STALLED_MS) await sleep(5);
      else {
        console.error(
          `warning: a client that stopped reading was disconnected, because over ${MAX_UNREAD_MB} MB of answers were unread`,
        );
        furthest.client.req.socket.destroy();
      }
    }
  }

  add(body: Buffer): void {
    for (let at = 0; at < body.length; at += PIECE_BYTES) {
      // A copy, since the body is part of a frame with the whole batch's answers.
      const piece = Buffer.from(body.subarray(at, at + PIECE_BYTES));
      if (this.unread === 0) this.lastRead = performance.now();
      this.unread += piece.length + PIECE_OVERHEAD;
      behind.add(this);
      this.written = this.written.then(() => this.write(piece));
    }
  }

  afterWriting(finish: () => void): void {
    this.written = this.written.then(finish);
  }

  private async write(piece: Buffer): Promise<void> {
    if (this.isOpen) await new Promise((resolve) => this.client.write(piece, resolve));
    this.lastRead = performance.now();
    this.unread -= piece.length + PIECE_OVERHEAD;
    if (this.unread === 0) behind.delete(this);
  }
}

// What the engine needs of the two things that it compares.

import type { Task } from '../../../handlers/task.js';
import type { Sample } from './samples.js';

/** What a REST client receives. A stream's chunks are joined. */
export interface Answer {
  status: number;
  body: Buffer;
  /** Without one, a body that reads as JSON is JSON, as the Python worker sends it. */
  contentType?: string;
  /** For a stream that ended in an error, whose status is 200. */
  failed?: boolean;
}

export interface Side {
  /** For the report, so it holds no secret. */
  name: string;
  /** The most samples that `send` takes. At 1, each sample is sent once, and alone. */
  batchSize: number;
  /** Absent for a custom handler or a URL. */
  task?: Task;
  /** The least score of a detection that it reports, where that is known. */
  threshold?: number;
  /** Set when its answers were made beforehand, so that timing them would say nothing. */
  isRecorded?: boolean;
  /** An answer for each sample, in order. Rejects once the side has died or hung. */
  send(batch: readonly Sample[]): Promise<Answer[]>;
  /** The most resident bytes that it has held, where that can be had. */
  memory(): number | undefined;
  close(): Promise<void>;
}

export const hasFailed = ({ status, failed = false }: Answer): boolean =>
  failed || status < 200 || status > 299;

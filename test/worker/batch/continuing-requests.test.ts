import { afterEach, expect, test, vi } from 'vitest';
import { readSettings } from '../../../src/formats/model-dir/settings.js';
import { ContinuingRequests } from '../../../src/worker/batch/continuing-requests.js';
import { Exchange } from '../../../src/worker/replies/exchange.js';
import { BatchReplies } from '../../../src/worker/replies/reply-rules.js';
import { grpc } from '../../support/worker.js';

afterEach(() => vi.useRealTimers());

test('a gRPC failure on a model that is never idle goes out after 30 s, once the work under way is done', () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  const [continuing, settings] = [new ContinuingRequests(), readSettings({})];
  const resume = (...requests) =>
    continuing.resume(requests, (one) => new Exchange(one, 'grpc', settings));
  const frameFor = (batch) => new BatchReplies(batch, 'continuous', settings).nextFrame();
  const [bad, early, late] = [grpc(1), grpc(2), grpc(3)];

  resume(bad)[0].fail({ code: 400, message: 'secret' });
  vi.advanceTimersByTime(29_000);
  expect(resume(bad, early)[1].held).toBe(false);
  vi.advanceTimersByTime(2000);
  const batch = resume(bad, early, late);
  expect(batch.map(({ held }) => held)).toEqual([false, false, true]);
  expect(frameFor(batch)).toMatchObject({ code: 200, responses: [] });
  batch[1].result('done');
  expect(frameFor(batch)).toMatchObject({ code: 200, responses: [{ id: early.id, body: 'done' }] });
  expect(frameFor(resume(bad, late))).toMatchObject({
    code: 503,
    message: expect.not.stringContaining('secret'),
  });
});

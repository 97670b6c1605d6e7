import type { InferenceRequest } from '../../../protocol/messages.js';
import { kindOf } from '../../sdk/handler/request-kind.js';
import type { Output } from './turn.js';

/** Well under the shortest `responseTimeout`. */
const PAUSE_MS = 250;

/**
 * Under continuous batching, TorchServe 0.12.0 puts a describe request back at the head of its queue
 * whenever it takes it. No reply ends that. Each would be one more HTTP response on the client's
 * connection, and the two processes would keep the cores busy, so the repeats get slow, empty frames.
 */
export class DescriptionLoop {
  private answered: string | undefined;
  private isReported = false;

  isRepeat([request]: readonly InferenceRequest[]): boolean {
    if (!request || kindOf((name) => request.headers.get(name)) !== 'describe') return false;
    if (request.id === this.answered) return true;
    this.answered = request.id;
    return false;
  }

  async idle(output: Output): Promise<void> {
    if (!this.isReported)
      console.error(
        'This model gets no more requests: under continuous batching, TorchServe repeats ' +
          'a request with ?customized=true for ever. Unregister the model and register it again, or restart the server.',
      );
    this.isReported = true;
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    await output.send({ code: 200, message: 'Prediction success', responses: [] });
  }
}

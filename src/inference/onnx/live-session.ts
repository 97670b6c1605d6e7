import type { InferenceSession } from 'onnxruntime-node';
import { messageOf } from '../../sdk/handler/errors.js';
import type { ThreadPlan } from './threads.js';

/** The graph, and then the files with its weights. */
export type ModelFiles = [string, ...string[]];

/** A session, and how to get another of the very same model. */
export interface Opened {
  session: InferenceSession;
  /** @throws if that model is no longer to be had */
  reopen(plan: ThreadPlan): Promise<Opened>;
  /** Whether the weights that it maps have been written to. */
  isDamaged?(): boolean;
}

/** A session's threads and weights are fixed when it opens, so to change either it is replaced. */
export class LiveSession {
  private replacing: Promise<void> | undefined;
  private followsWorkers = true;

  constructor(
    private opened: Opened,
    private plan: ThreadPlan,
    private readonly planFor: (workers: number) => ThreadPlan,
  ) {}

  get current(): InferenceSession {
    return this.opened.session;
  }

  get threads(): number {
    return this.plan.threads;
  }

  async run(
    feeds: InferenceSession.FeedsType,
    fetches: readonly string[],
  ): Promise<InferenceSession.ReturnType> {
    while (this.opened.isDamaged?.()) await this.replace(this.plan);
    return this.opened.session.run(feeds, fetches);
  }

  follow(workers: number): void {
    const plan = this.planFor(workers);
    if (!this.followsWorkers || this.replacing || plan.threads === this.threads) return;
    this.replace(plan).then(
      () =>
        console.info(
          `The model has ${workers} worker(s), so this one now has ${plan.threads} thread(s)`,
        ),
      (error: unknown) => {
        this.followsWorkers = false;
        console.warn(`This worker keeps its ${this.threads} thread(s): ${messageOf(error)}`);
      },
    );
  }

  private replace(plan: ThreadPlan): Promise<void> {
    return (this.replacing ??= this.opened
      .reopen(plan)
      .then((opened) => {
        const old = this.opened.session;
        [this.opened, this.plan] = [opened, plan];
        // A run begins in an immediate, so those that the old session was given come before this.
        setImmediate(() => void old.release());
      })
      .finally(() => (this.replacing = undefined)));
  }
}

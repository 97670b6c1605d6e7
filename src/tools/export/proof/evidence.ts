// What a proof has found so far, stage by stage.

/** In the order in which a request passes them. */
export const STAGES = ['tokenizer', 'pixels', 'weights', 'cache', 'head', 'batching'] as const;
export type Stage = (typeof STAGES)[number];

export interface Fault {
  stage: Stage;
  sample: string;
  detail: string;
}

export class Evidence {
  readonly faults: Fault[] = [];
  /** For each stage that was compared: how many things, and their largest difference. */
  readonly measured: Partial<Record<Stage, { count: number; difference: number }>> = {};

  measure(stage: Stage, difference: number): void {
    const soFar = this.measured[stage] ?? { count: 0, difference: 0 };
    this.measured[stage] = {
      count: soFar.count + 1,
      difference: Math.max(soFar.difference, difference),
    };
  }

  fault(stage: Stage, sample: string, detail: string): void {
    if (!this.faults.some((known) => known.stage === stage && known.sample === sample))
      this.faults.push({ stage, sample, detail });
  }

  /** Then whatever differs later in its path says nothing new. */
  explains(sample: string): boolean {
    return this.faults.some((fault) => fault.sample === sample);
  }
}

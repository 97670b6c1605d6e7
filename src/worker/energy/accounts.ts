import type { Joules, Rapl } from './rapl.js';

/** What one batch used. */
export interface Usage {
  seconds: number;
  cpuSeconds: number;
  joules: Joules;
  source: 'rapl' | 'estimate';
}

interface Account {
  cpuSeconds: number;
  /** Undefined once the counters have missed some of the batch. */
  joules: Joules | undefined;
}

/** A counter takes minutes to go round at full power, and a stream can last longer than that. */
const SETTLE_MS = 20_000;

/** Charges CPU time and energy to the batches under way. Those that overlap share them equally. */
export class Accounts {
  private readonly open = new Set<Account>();
  private cpuSeconds = 0;
  private hasBaseline = true;
  private hasWarned = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly rapl: Rapl | undefined,
    private readonly wattsPerCore: number,
  ) {}

  /** Opens a batch's account. What it returns closes it. */
  start(): () => Usage {
    this.settle();
    const start = performance.now();
    const account: Account = { cpuSeconds: 0, joules: { cpu: 0, ram: undefined } };
    this.open.add(account);
    this.timer ??= this.rapl && setInterval(() => this.settle(), SETTLE_MS).unref();
    return () => {
      this.settle();
      this.open.delete(account);
      const { cpuSeconds, joules } = account;
      return {
        seconds: (performance.now() - start) / 1000,
        cpuSeconds,
        joules: joules ?? { cpu: cpuSeconds * this.wattsPerCore, ram: undefined },
        source: joules ? 'rapl' : 'estimate',
      };
    };
  }

  /** Hands out what was used since the last call. With no batch under way, no one pays. */
  private settle(): void {
    const { user, system } = process.cpuUsage();
    const before = this.cpuSeconds;
    this.cpuSeconds = (user + system) / 1e6;
    const used = this.takeJoules();
    const share = 1 / this.open.size;
    for (const account of this.open) {
      const { joules } = account;
      account.cpuSeconds += (this.cpuSeconds - before) * share;
      account.joules = joules &&
        used && {
          cpu: joules.cpu + used.cpu * share,
          ram: used.ram === undefined ? undefined : (joules.ram ?? 0) + used.ram * share,
        };
    }
  }

  private takeJoules(): Joules | undefined {
    const { hasBaseline } = this;
    try {
      const used = this.rapl?.take();
      this.hasBaseline = true;
      // The first reading after a failure reaches back to before it.
      return hasBaseline ? used : undefined;
    } catch (error) {
      if (!this.hasWarned)
        console.warn(`Energy is estimated while RAPL cannot be read: ${(error as Error).message}`);
      this.hasWarned = true;
      this.hasBaseline = false;
      return undefined;
    }
  }
}

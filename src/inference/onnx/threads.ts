import type { Settings } from '../../formats/model-dir/settings.js';

/** Longer than the gap between two operators, and far shorter than a run. */
const SPIN_MICROSECONDS = 200;

export interface ThreadPlan {
  threads: number;
  /** ONNX Runtime's `session.intra_op` entries. */
  waiting: Record<string, string>;
}

/**
 * A thread that spins between operators need not be woken for each, but it takes a core from anyone
 * else. So they spin only if the config shows that every worker's threads have cores of their own.
 *
 * @param configured The config's `minWorkers`.
 * @param workers How many there are, where that can be seen.
 */
export function planThreads(
  settings: Pick<Settings, 'threads' | 'spin'>,
  configured: number | undefined,
  cores: number,
  workers = configured || 1,
): ThreadPlan {
  const threads = settings.threads ?? Math.max(1, Math.floor(cores / workers));
  const spins = settings.spin ?? (Boolean(configured) && threads * workers <= cores);
  return {
    threads,
    waiting: spins ? { spin_duration_us: String(SPIN_MICROSECONDS) } : { allow_spinning: '0' },
  };
}

// What `start` changes to let the frontend keep up with a fast worker. Whatever a user sets wins:
// these options come before `vmargs`, and Log4j looks on the class path last, where the working
// directory comes before us.

import { availableParallelism } from 'node:os';

export interface Tuning {
  options: string[];
  classPath: string[];
}

/** @param resources The folder that holds the tuned log4j2.xml. */
export function tuningOf(resources: string): Tuning {
  // Each batch is sent from Java's common pool. By default that has one thread fewer than there are
  // cores, and with only one, Java starts a new thread for every task instead.
  const senders = Math.max(3, availableParallelism() - 1);
  return {
    options: [
      `-Djava.util.concurrent.ForkJoinPool.common.parallelism=${senders}`,
      // The log thread looks for lines every 20 ms. Waking it for each costs more than the writing.
      '-Dlog4j2.asyncLoggerConfigWaitStrategy=Sleep',
      '-Dlog4j2.asyncLoggerConfigSleepTimeNs=20000000',
      '-Dlog4j2.asyncLoggerConfigRetries=0',
      '-Dlog4j2.asyncLoggerConfigRingBufferSize=16384',
    ],
    classPath: [resources],
  };
}

// The keys of a model's config, by the place where each has an effect.

/** What the frontend's ModelConfig reads. */
export const FRONTEND_KEYS = [
  'minWorkers',
  'maxWorkers',
  'batchSize',
  'maxBatchDelay',
  'responseTimeout',
  'startupTimeout',
  'deviceType',
  'deviceIds',
  'parallelType',
  'parallelLevel',
  'torchrun',
  'maxRetryTimeoutInSec',
  'clientTimeoutInMills',
  'jobQueueSize',
  'useJobTicket',
  'sequenceMaxIdleMSec',
  'sequenceTimeoutMSec',
  'maxSequenceJobQueueSize',
  'maxNumSequence',
  'continuousBatching',
  'sequenceBatching',
  'asyncCommunication',
  'useVenv',
];

export const OWN_SECTIONS = ['handler', 'node'];

/** The Python worker's handlers read these, so a config that serves both workers may have them. */
const PYTHON_SECTIONS = ['pt2', 'dali', 'deepspeed', 'pippy', 'micro_batching'];

export const TOP_LEVEL_KEYS = [...FRONTEND_KEYS, ...OWN_SECTIONS, ...PYTHON_SECTIONS];

// What a Triton config becomes in TorchServe's model config.

import type { ModelConfig } from '../../../formats/model-dir/model-config.js';
import type { InstanceGroup, TritonConfig } from '../pbtxt/config-schema.js';
import { batches } from '../shapes.js';

/** @param labelFiles By output. */
export function modelConfigOf(
  config: TritonConfig,
  labelFiles: Record<string, string>,
): ModelConfig {
  const { max_queue_delay_microseconds: delay = 0 } =
    config.dynamic_batching ??
    config.sequence_batching?.oldest ??
    config.sequence_batching?.direct ??
    {};
  const groups = (config.instance_group ?? []).filter(({ passive }) => !passive);
  const workers = groups.reduce((sum, group) => sum + instancesIn(group), 0) || 1;
  const areAll = (wanted: InstanceGroup['kind']): boolean =>
    groups.length > 0 && groups.every(({ kind }) => kind === wanted);
  const gpus = groups.every((group) => group.gpus) ? groups.flatMap(({ gpus = [] }) => gpus) : [];
  const queueSize = config.dynamic_batching?.default_queue_policy?.max_queue_size ?? 0;
  const threads = Number(config.parameters?.intra_op_thread_count?.string_value);
  const handler = {
    // Without a batch dimension, nothing says that rows are independent.
    ...(!batches(config) && { stack: false }),
    ...(Object.keys(labelFiles).length > 0 && { labels: labelFiles }),
  };
  return {
    minWorkers: workers,
    maxWorkers: workers,
    batchSize: batches(config) ? config.max_batch_size : 1,
    // The frontend counts whole milliseconds, and takes 0 for its default of 100.
    maxBatchDelay: Math.min(Math.max(1, Math.ceil(delay / 1000)), 2 ** 31 - 1),
    ...(queueSize > 0 && { jobQueueSize: queueSize }),
    ...(areAll('KIND_CPU') && { deviceType: 'cpu' }),
    ...(areAll('KIND_GPU') && { deviceType: 'gpu' }),
    ...(gpus.length > 0 && { deviceIds: [...new Set(gpus)] }),
    ...(Object.keys(handler).length > 0 && { handler }),
    ...(Number.isInteger(threads) && threads > 0 && { node: { threads } }),
  };
}

/** A count is for each GPU. Where there is none, Triton runs two instances of an ONNX model on a CPU. */
function instancesIn({ count = 0, kind, gpus = [] }: InstanceGroup): number {
  return (count > 0 ? count : kind === 'KIND_CPU' ? 2 : 1) * (gpus.length || 1);
}

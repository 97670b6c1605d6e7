# For a stock `torchserve`: name this file in config.properties, as metrics_config=<its path>.
# It replaces the frontend's own file, so it declares that one's metrics too.
# `torchserve-node start` needs no such step. See docs/reference/metrics.md.

ts_metrics:
  counter:
    - { name: Requests2XX, unit: Count, dimensions: [Level, Hostname] }
    - { name: Requests4XX, unit: Count, dimensions: [Level, Hostname] }
    - { name: Requests5XX, unit: Count, dimensions: [Level, Hostname] }
    - name: ts_inference_requests_total
      unit: Count
      dimensions: [model_name, model_version, hostname]
    - name: ts_inference_latency_microseconds
      unit: Microseconds
      dimensions: [model_name, model_version, hostname]
    - name: ts_queue_latency_microseconds
      unit: Microseconds
      dimensions: [model_name, model_version, hostname]
  gauge:
    - { name: QueueTime, unit: Milliseconds, dimensions: [Level, Hostname] }
    - { name: WorkerThreadTime, unit: Milliseconds, dimensions: [Level, Hostname] }
    - { name: WorkerLoadTime, unit: Milliseconds, dimensions: [WorkerName, Level, Hostname] }
    - { name: CPUUtilization, unit: Percent, dimensions: [Level, Hostname] }
    - { name: MemoryUsed, unit: Megabytes, dimensions: [Level, Hostname] }
    - { name: MemoryAvailable, unit: Megabytes, dimensions: [Level, Hostname] }
    - { name: MemoryUtilization, unit: Percent, dimensions: [Level, Hostname] }
    - { name: DiskUsage, unit: Gigabytes, dimensions: [Level, Hostname] }
    - { name: DiskUtilization, unit: Percent, dimensions: [Level, Hostname] }
    - { name: DiskAvailable, unit: Gigabytes, dimensions: [Level, Hostname] }
    - { name: GPUMemoryUtilization, unit: Percent, dimensions: [Level, DeviceId, Hostname] }
    - { name: GPUMemoryUsed, unit: Megabytes, dimensions: [Level, DeviceId, Hostname] }
    - { name: GPUUtilization, unit: Percent, dimensions: [Level, DeviceId, Hostname] }

# The frontend adds Hostname to each. The worker does not record a ts_model_* metric that is left out.
model_metrics:
  counter:
    - { name: ts_model_errors_total, unit: count, dimensions: [Code, ModelName, Level] }
    - { name: ts_model_prompt_tokens_total, unit: count, dimensions: [ModelName, Level] }
    - { name: ts_model_cached_tokens_total, unit: count, dimensions: [ModelName, Level] }
    - { name: ts_model_generated_tokens_total, unit: count, dimensions: [ModelName, Level] }
  gauge:
    - { name: HandlerTime, unit: ms, dimensions: [ModelName, Level] }
    - { name: PredictionTime, unit: ms, dimensions: [ModelName, Level] }
    - { name: ts_model_cache_usage_ratio, unit: ratio, dimensions: [ModelName, Level] }
  histogram:
    - { name: ts_model_latency_seconds, unit: s, dimensions: [ModelName, Level] }
    - { name: ts_model_batch_size, unit: count, dimensions: [ModelName, Level] }
    - { name: ts_model_first_token_seconds, unit: s, dimensions: [ModelName, Level] }

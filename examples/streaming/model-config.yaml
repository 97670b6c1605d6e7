batchSize: 16
maxBatchDelay: 5
continuousBatching: true
# With continuous batching, TorchServe stalls if there is more than one.
minWorkers: 1
maxWorkers: 1

batchSize: 16
maxBatchDelay: 5
continuousBatching: true

batchSize: 8
maxBatchDelay: 5 # milliseconds

batchSize: 4
maxBatchDelay: 5
handler:
  factor: 10

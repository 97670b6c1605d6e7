sequenceBatching: true
maxNumSequence: 16
maxSequenceJobQueueSize: 4
sequenceMaxIdleMSec: 60000
batchSize: 4
maxBatchDelay: 5

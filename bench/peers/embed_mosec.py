"""PORT MODEL_FOLDER BUCKET BATCH_SIZE DELAY_MS"""

import os
import sys

port, folder, bucket, batch_size, delay = sys.argv[1:]
os.environ.update(MOSEC_ADDRESS="127.0.0.1", MOSEC_PORT=port, MOSEC_TIMEOUT="60000", MOSEC_LOG_LEVEL="warning")

import mosec
from embedder import Embedder


class Inference(mosec.Worker):
    def __init__(self):
        super().__init__()
        self.model = Embedder(folder)

    def forward(self, data):
        return self.model.embed([request["inputs"] for request in data], int(bucket))


if __name__ == "__main__":
    server = mosec.Server()
    server.append_worker(Inference, max_batch_size=int(batch_size), max_wait_time=int(delay))
    server.run()

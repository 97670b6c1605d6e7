"""PORT MODEL_FOLDER BUCKET BATCH_SIZE DELAY_MS"""

import sys

import litserve
from embedder import Embedder
from fastapi.responses import JSONResponse

port, folder, bucket, batch_size, delay = sys.argv[1:]


class Api(litserve.LitAPI):
    def setup(self, device):
        self.model = Embedder(folder)

    def decode_request(self, request):
        return request["inputs"]

    def predict(self, texts):
        return self.model.embed(texts, int(bucket))

    def encode_response(self, vector):
        # Spares each number a visit from FastAPI's encoder.
        return JSONResponse(vector)


if __name__ == "__main__":
    api = Api(max_batch_size=int(batch_size), batch_timeout=int(delay) / 1000)
    server = litserve.LitServer(api, accelerator="cpu", timeout=False)
    server.run(host="127.0.0.1", port=int(port), log_level="warning", generate_client_file=False)

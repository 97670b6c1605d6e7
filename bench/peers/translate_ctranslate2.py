"""CTranslate2 as a library: PORT LIBRARY MODEL CHECKPOINT NAME=VALUE...

A request holds all of a round's texts. The time is taken here, so that HTTP is no part of it.
"""

import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from tokenizers import Tokenizer

port, library, folder, checkpoint, *pairs = sys.argv[1:]
settings = dict(pair.split("=") for pair in pairs)
os.environ.update({name: value for name, value in settings.items() if name.startswith("CT2_")})
sys.path.insert(0, library)

import ctranslate2  # noqa: E402

tokenizer = Tokenizer.from_file(f"{checkpoint}/tokenizer.json")
translator = ctranslate2.Translator(
    folder,
    compute_type=settings["type"],
    inter_threads=int(settings["inter_threads"]),
    intra_threads=int(settings["intra_threads"]),
)


def translate(texts: list[str], batch_size: int, **search: int) -> list[list[int]]:
    sources = [tokenizer.encode(text).tokens for text in texts]
    # The library sorts what one call gives it by length, and then cuts it into batches.
    size = len(sources) if settings["sorted"] == "yes" else batch_size
    options = {"max_batch_size": batch_size, "return_end_token": True, "asynchronous": True}
    pending = [
        result
        for at in range(0, len(sources), size)
        for result in translator.translate_batch(sources[at : at + size], **options, **search)
    ]
    return [list(map(tokenizer.token_to_id, each.result().hypotheses[0])) for each in pending]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        start = time.perf_counter()
        tokens = translate(**request)
        body = json.dumps({"tokens": tokens, "seconds": time.perf_counter() - start})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())


HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()

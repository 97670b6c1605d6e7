"""MiniLM on CTranslate2 in int8, as a library: PORT LIBRARY MODEL CHECKPOINT NAME=VALUE...

A request holds all of a round's texts. The time is taken here, so that HTTP is no part of it.
"""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
from tokenizers import Tokenizer

port, library, folder, checkpoint, *pairs = sys.argv[1:]
settings = dict(pair.split("=") for pair in pairs)
os.environ.update({name: value for name, value in settings.items() if name.startswith("CT2_")})
sys.path.insert(0, library)

import ctranslate2  # noqa: E402

tokenizer = Tokenizer.from_file(f"{checkpoint}/tokenizer.json")
tokenizer.enable_truncation(256)
tokenizer.no_padding()
lanes, run = int(settings["inter_threads"]), int(settings["run"])
encoder = ctranslate2.Encoder(
    folder, compute_type="int8", inter_threads=lanes, intra_threads=int(settings["intra_threads"])
)
pool = ThreadPoolExecutor(lanes)


def embed(texts: list[str]) -> list[np.ndarray]:
    """Sorts one batch by length, and runs a few of its texts at a time."""
    ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
    order = sorted(range(len(ids)), key=lambda index: len(ids[index]))
    vectors = {}
    for start in range(0, len(order), run):
        members = order[start : start + run]
        states = np.array(encoder.forward_batch([ids[at] for at in members]).last_hidden_state)
        for at, rows in zip(members, states, strict=True):
            total = rows[: len(ids[at])].sum(0)
            vectors[at] = total / np.linalg.norm(total)
    return [vectors[at] for at in range(len(ids))]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        batches = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["batches"]
        start = time.perf_counter()
        vectors = [vector for batch in pool.map(embed, batches) for vector in batch]
        seconds = time.perf_counter() - start
        self.send_response(200)
        self.end_headers()
        reply = {"vectors": [vector.tolist() for vector in vectors], "seconds": seconds}
        self.wfile.write(json.dumps(reply).encode())


HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()

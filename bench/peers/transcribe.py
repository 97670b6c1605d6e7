"""Whisper as a library, in the pipeline or CTranslate2: PORT CHECKPOINT NAME=VALUE...

A request names all of a round's files. The time is taken here, so that HTTP is no part of it.
"""

import json
import os
import sys
import time
import wave
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np

port, checkpoint, *pairs = sys.argv[1:]
settings = dict(pair.split("=") for pair in pairs)
os.environ.update({name: value for name, value in settings.items() if name.startswith("CT2_")})
BATCH = int(settings["batch"])
START = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]

import torch  # noqa: E402
import transformers  # noqa: E402

torch.set_num_threads(int(settings["threads"]))

if "library" in settings:
    sys.path.insert(0, settings["library"])
    import ctranslate2

    processor = transformers.WhisperProcessor.from_pretrained(checkpoint)
    model = ctranslate2.models.Whisper(
        settings["model"],
        compute_type="float32",
        inter_threads=int(settings["inter_threads"]),
        intra_threads=int(settings["intra_threads"]),
    )
else:
    pipeline = transformers.pipeline("automatic-speech-recognition", checkpoint, device="cpu")


def samples_of(path: str) -> np.ndarray:
    with wave.open(path) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(32768)


def by_pipeline(clips: list[np.ndarray], beams: int, most: int) -> list[str]:
    options = {"language": "en", "num_beams": beams, "max_new_tokens": most}
    return [one["text"] for one in pipeline(clips, batch_size=BATCH, generate_kwargs=options)]


def by_ctranslate2(clips: list[np.ndarray], beams: int, most: int) -> list[str]:
    # It writes half of `max_length` at most.
    options = {"beam_size": beams, "max_length": 2 * most, "asynchronous": True}
    pending = []
    for at in range(0, len(clips), BATCH):
        heard = processor(clips[at : at + BATCH], sampling_rate=16000, return_tensors="np")
        features = ctranslate2.StorageView.from_array(np.ascontiguousarray(heard.input_features))
        pending += model.generate(features, [START] * features.shape[0], **options)
    return processor.batch_decode([one.result().sequences_ids[0] for one in pending])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        start = time.perf_counter()
        clips = [samples_of(path) for path in request.pop("files")]
        texts = (by_ctranslate2 if "library" in settings else by_pipeline)(clips, **request)
        body = json.dumps({"texts": texts, "seconds": time.perf_counter() - start})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())


HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()

"""Prints the bucket size with which the sorting peers are fastest here: MODEL_FOLDER BATCHES.json"""

import json
import sys
import timeit
from pathlib import Path

from embedder import Embedder

model, batches = Embedder(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())


def seconds(bucket):
    return min(timeit.repeat(lambda: [model.embed(texts, bucket) for texts in batches], number=1, repeat=2))


print(min((1, 2, 4, 8), key=seconds))

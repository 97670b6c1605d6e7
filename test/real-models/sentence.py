"""Prints sentence-transformers' embedding of a text: MODEL TEXT."""

import json
import sys

from sentence_transformers import SentenceTransformer

print(json.dumps(SentenceTransformer(sys.argv[1]).encode(sys.argv[2]).tolist()))

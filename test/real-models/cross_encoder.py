"""Prints what sentence-transformers scores each pair, for a model and a JSON list of pairs."""

import json
import sys

from sentence_transformers import CrossEncoder

print(json.dumps(CrossEncoder(sys.argv[1]).predict(json.loads(sys.argv[2])).tolist()))

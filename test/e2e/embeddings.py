"""Prints Python's embeddings: MODEL_DIR TEXT..."""
import json
import sys

import numpy as np
import onnxruntime
from transformers import AutoTokenizer

folder, *texts = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(folder)
session = onnxruntime.InferenceSession(f"{folder}/onnx/model.onnx")


def embed(text):
    mean = session.run(None, dict(tokenizer(text, truncation=True, return_tensors="np")))[0][0].mean(0)
    return (mean / np.linalg.norm(mean)).tolist()


print(json.dumps([embed(text) for text in texts]))

"""Prints ONNX Runtime's probabilities for the ten pictures in the folder of an MNIST model."""
import json
import sys

import numpy as np
import onnxruntime
from PIL import Image

folder = sys.argv[1]
session = onnxruntime.InferenceSession(f"{folder}/mnist.onnx")


def probabilities(digit):
    pixels = np.asarray(Image.open(f"{folder}/{digit}.png"), np.float32)[None, None] / 255
    weights = np.exp(session.run(None, {session.get_inputs()[0].name: pixels})[0][0].astype(np.float64))
    return (weights / weights.sum()).tolist()


print(json.dumps([probabilities(digit) for digit in range(10)]))

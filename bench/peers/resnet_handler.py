"""TorchServe's image classifier, with Pillow, NumPy and ONNX Runtime in place of PyTorch."""

import io
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
from PIL import Image

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def read(row):
    image = Image.open(io.BytesIO(row.get("data") or row.get("body"))).convert("RGB")
    width, height = (int(256 * side / min(image.size)) for side in image.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    image = image.resize((width, height), Image.BILINEAR).crop((left, top, left + 224, top + 224))
    return ((np.asarray(image, np.float32) / 255 - MEAN) / STD).transpose(2, 0, 1)


class Classifier:
    def initialize(self, context):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
        self.session = onnxruntime.InferenceSession(context.model_yaml_config["handler"]["model"], options)
        self.pool = ThreadPoolExecutor(options.intra_op_num_threads)

    def handle(self, data, context):
        images = np.stack(list(self.pool.map(read, data)))
        logits = self.session.run(None, {self.session.get_inputs()[0].name: images})[0]
        scores = np.exp(logits - logits.max(axis=1, keepdims=True))
        scores /= scores.sum(axis=1, keepdims=True)
        return [{str(index): float(row[index]) for index in np.argsort(-row)[:5]} for row in scores]

"""The digits model on ONNX Runtime, with tensors in and out as JSON."""

import os

import numpy as np
import onnxruntime


class Digits:
    def initialize(self, context):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
        self.session = onnxruntime.InferenceSession(context.model_yaml_config["handler"]["model"], options)

    def handle(self, data, context):
        images = np.concatenate([np.array(row["body"]["image"], np.float32) for row in data])
        return [{"logits": [row]} for row in self.session.run(None, {"image": images})[0].tolist()]

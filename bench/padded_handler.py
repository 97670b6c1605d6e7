# The peer in the benchmark: a Python handler on ONNX Runtime that pads each batch to its longest text.
import os

import numpy as np
import onnxruntime
from tokenizers import Tokenizer


class Embedder:
    def initialize(self, context):
        folder = context.system_properties["model_dir"]
        self.tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))
        self.tokenizer.enable_truncation(512)
        self.tokenizer.enable_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = context.model_yaml_config["node"]["threads"]
        path = os.path.join(folder, context.manifest["model"]["serializedFile"])
        self.session = onnxruntime.InferenceSession(path, options)

    def handle(self, data, context):
        encodings = self.tokenizer.encode_batch([row["body"] for row in data])
        mask = np.array([encoding.attention_mask for encoding in encodings])
        feeds = {
            "input_ids": np.array([encoding.ids for encoding in encodings]),
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }
        states = self.session.run(["last_hidden_state"], feeds)[0]
        sums = np.matmul(mask[:, None, :].astype(np.float32), states)[:, 0]
        return (sums / np.linalg.norm(sums, axis=1, keepdims=True)).tolist()

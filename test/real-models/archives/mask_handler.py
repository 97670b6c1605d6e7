import os

import numpy as np
import onnxruntime
from transformers import BertTokenizer
from ts.torch_handler.base_handler import BaseHandler


class FillMask(BaseHandler):
    def initialize(self, context):
        folder = context.system_properties["model_dir"]
        self.session = onnxruntime.InferenceSession(os.path.join(folder, "model.onnx"))
        self.tokenizer = BertTokenizer(os.path.join(folder, "vocab.txt"))

    def handle(self, data, context):
        answers = []
        for row in data:
            text = row.get("data") or row.get("body")
            if isinstance(text, (bytes, bytearray)):
                text = text.decode()
            feeds = dict(self.tokenizer(text, return_tensors="np"))
            (logits,) = self.session.run(None, feeds)
            place = feeds["input_ids"][0].tolist().index(self.tokenizer.mask_token_id)
            weights = np.exp(logits[0, place] - logits[0, place].max())
            scores = weights / weights.sum()
            best = np.argsort(-scores)[:3].tolist()
            answers.append(
                [
                    {"token": self.tokenizer.convert_ids_to_tokens(at), "score": float(scores[at])}
                    for at in best
                ]
            )
        return answers

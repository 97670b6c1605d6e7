"""MiniLM on ONNX Runtime, which every Python peer serves."""

import os

import numpy as np
import onnxruntime
from tokenizers import Tokenizer


class Embedder:
    def __init__(self, folder):
        self.tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))
        self.tokenizer.enable_truncation(256)
        self.tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
        self.session = onnxruntime.InferenceSession(os.path.join(folder, "model.onnx"), options)

    def tokenize(self, texts):
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]

    def embed(self, texts, bucket):
        """Sorts the texts by length, and runs `bucket` of them at a time."""
        ids = self.tokenize(texts)
        order = sorted(range(len(ids)), key=lambda index: len(ids[index]))
        vectors = np.empty([len(ids), 384], np.float32)
        for start in range(0, len(order), bucket):
            members = order[start : start + bucket]
            feeds = padded([ids[index] for index in members])
            vectors[members] = self.pooled(feeds)
        return vectors.tolist()

    def pooled(self, feeds):
        states = self.session.run(["last_hidden_state"], feeds)[0]
        sums = np.matmul(feeds["attention_mask"][:, None, :].astype(np.float32), states)[:, 0]
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def padded(rows):
    ids, mask, types = np.zeros([3, len(rows), max(map(len, rows))], np.int64)
    for index, row in enumerate(rows):
        ids[index, : len(row)] = row
        mask[index, : len(row)] = 1
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}

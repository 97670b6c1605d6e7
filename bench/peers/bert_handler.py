"""BERT's mean embedding of each text, on ONNX Runtime or on PyTorch."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from tokenizers import Tokenizer

States = Callable[[np.ndarray], np.ndarray]


def on_onnx_runtime(folder: str) -> States:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(os.path.join(folder, "model.onnx"), options)
    return lambda ids: session.run(
        ["last_hidden_state"],
        {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0},
    )[0]


def on_pytorch(folder: str) -> States:
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained(folder).eval().requires_grad_(False)
    return lambda ids: model(torch.from_numpy(ids)).last_hidden_state.numpy()


class Handler:
    def initialize(self, context: Any) -> None:
        folder = context.model_yaml_config["handler"]["model"]
        is_onnx = os.path.exists(os.path.join(folder, "model.onnx"))
        self.states = (on_onnx_runtime if is_onnx else on_pytorch)(folder)
        self.tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))

    def handle(self, data: list[Any], context: Any) -> list[list[float]]:
        ids = [self.tokenizer.encode(row["body"]["inputs"]).ids for row in data]
        sums = [self.states(np.array([each]))[0].sum(0) for each in ids]
        return [(total / np.linalg.norm(total)).tolist() for total in sums]

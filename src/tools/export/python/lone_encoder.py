"""T5's encoder on its own, as in sentence-t5 and GTR. Optimum would export a decoder with it."""

from pathlib import Path
from typing import Any

import torch


def is_lone_encoder(config: Any) -> bool:
    return str((config.architectures or [""])[0]).endswith("T5EncoderModel")


class States(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


def export_lone_encoder(model: Any, out: Path) -> None:
    names = ["input_ids", "attention_mask", "last_hidden_state"]
    sample = torch.tensor([[1, 1, 1], [1, 1, 0]])
    torch.onnx.export(
        States(model).eval(),
        (sample, sample.clone()),
        str(out / "model.onnx"),
        input_names=names[:2],
        output_names=names[2:],
        dynamic_axes={name: {0: "batch_size", 1: "sequence_length"} for name in names},
        opset_version=18,
        dynamo=False,
    )
    model.config.save_pretrained(out)

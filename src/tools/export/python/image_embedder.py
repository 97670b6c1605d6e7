"""A vision model without a head, with one vector for each picture as its only output."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image

TASK = "image-feature-extraction"


def pooled(outputs: Any) -> Any:
    """The model's own pooled output, or else its first token, which is its class token."""
    own = getattr(outputs, "pooler_output", None)
    return outputs[0][:, 0] if own is None else own.flatten(1)


def drop_untrained_pooler(model: Any, missing: list[str]) -> None:
    """Transformers gives a pooler that the checkpoint lacks other random weights at each load."""
    if any(key.startswith("pooler.") for key in missing):
        model.pooler = None


class Pooled(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: torch.Tensor) -> Any:
        return pooled(self.model(pixel_values=pixel_values))


def export_image_embedder(model: Any, folder: Path, out: Path) -> None:
    from transformers import AutoImageProcessor

    processors: Any = AutoImageProcessor
    processor = processors.from_pretrained(folder, use_fast=False)
    mode = "L" if getattr(model.config, "num_channels", 3) == 1 else "RGB"
    wide, tall = (
        processor(Image.new(mode, size), return_tensors="pt")["pixel_values"]
        for size in ((400, 300), (300, 400))
    )
    with torch.no_grad():
        outputs = model(pixel_values=wide)
    has_class_token = any(name.endswith("cls_token") for name, _ in model.named_parameters())
    if getattr(outputs, "pooler_output", None) is None and not has_class_token:
        raise ValueError(
            f"The model type {model.config.model_type} is not supported for {TASK}, since it has "
            "neither a pooled output nor a class token."
        )
    sides = {} if wide.shape == tall.shape else {2: "height", 3: "width"}
    torch.onnx.export(
        Pooled(model).eval(),
        (torch.cat([wide, wide]),),
        str(out / "model.onnx"),
        input_names=["pixel_values"],
        output_names=["image_embedding"],
        dynamic_axes={"pixel_values": {0: "batch", **sides}, "image_embedding": {0: "batch"}},
        opset_version=18,
        dynamo=False,
    )
    model.config.save_pretrained(out)

"""timm's image classifiers, as Transformers wraps them for its pipeline."""

import json
from pathlib import Path
from typing import Any

import torch


def is_timm(config: Any) -> bool:
    return bool(config.model_type == "timm_wrapper")


def export_timm(model: Any, folder: Path, out: Path) -> None:
    """Writes the graph, with the labels and the preprocessing that the pipeline would use."""
    from transformers import TimmWrapperImageProcessor

    config, processor = model.config, TimmWrapperImageProcessor.from_pretrained(folder)
    torch.onnx.export(
        model.timm_model.eval(),
        (torch.zeros(2, *processor.data_config["input_size"]),),
        str(out / "model.onnx"),
        input_names=["pixel_values"],
        output_names=["logits"],
        dynamic_axes={name: {0: "batch_size"} for name in ("pixel_values", "logits")},
        opset_version=18,
        dynamo=False,
    )
    # The wrapper's own files leave out the labels that it took from timm's tables.
    described = {**json.loads(config.to_json_string()), "id2label": config.id2label}
    described["architectures"] = [type(model).__name__]
    described.pop("label_names", None)
    (out / "config.json").write_text(json.dumps(described))
    steps = {"image_processor_type": type(processor).__name__, "data_config": processor.data_config}
    (out / "preprocessor_config.json").write_text(json.dumps(steps, indent=2))

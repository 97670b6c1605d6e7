"""Whether a checkpoint can be exported and served, judged by its config alone."""

from pathlib import Path
from typing import Any

import transformers
from image_embedder import TASK as IMAGE_EMBEDDING
from lone_encoder import is_lone_encoder
from timm_model import is_timm
from transformers.models.auto.modeling_auto import MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING_NAMES

Record = dict[str, Any]

# All that the built-in encoders and image handlers can feed.
FED_INPUTS = {
    "input_ids",
    "attention_mask",
    "token_type_ids",
    "position_ids",
    "pixel_values",
    "pixel_mask",
}
MAIN_INPUTS = {"text": "input_ids", "images": "pixel_values"}


class Unsupported(ValueError):
    def __init__(self, model_type: str, why: str, supported: str) -> None:
        super().__init__(f"The model type {model_type} is not supported{why}; {supported}.")


def read_config(folder: Path) -> Any:
    """Never runs a checkpoint's own code, nor asks whether to."""
    if not (folder / "config.json").exists():
        raise ValueError("It has no config.json; export takes Transformers and timm checkpoints.")
    stated, _ = transformers.PretrainedConfig.get_config_dict(folder)
    model_type = stated.get("model_type")
    built_in = f"export takes the architectures built into Transformers {transformers.__version__}"
    is_known = model_type in transformers.CONFIG_MAPPING
    # Some name a built-in type, and replace its layers.
    has_class = all(hasattr(transformers, name) for name in stated.get("architectures") or [])
    if stated.get("auto_map") and not (is_known and has_class):
        raise Unsupported(str(model_type), ", since it needs the checkpoint's own code", built_in)
    if model_type is not None and not is_known:
        raise Unsupported(model_type, "", built_in)
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    # timm saves this among the arguments, and the wrapper would pass it twice.
    if is_timm(config) and config.model_args:
        config.model_args.pop("num_classes", None)
    return config


def task_of(config: Any, folder: Path, records: list[Record]) -> Record:
    for record in records:
        if "marker" in record and (folder / record["marker"]).is_dir():
            return record
    name = "ForImageClassification" if is_timm(config) else (config.architectures or [""])[0]
    reads = reads_of(config)
    matches = [
        # A bare model's name ends in the same way whatever it reads.
        ((len(part), record["reads"] == reads), record)
        for record in records
        if record.get("encoderDecoder", config.is_encoder_decoder) == config.is_encoder_decoder
        for part in record["architectures"]
        # As in DeiTForImageClassificationWithTeacher.
        if name.endswith(part) or (part.startswith("For") and part in name)
    ]
    if matches:
        return max(matches, key=lambda match: match[0])[1]
    possible = [record["name"] for record in records if graph_task(config.model_type, record)]
    what = f" as {name}" if name else " without an architecture in config.json"
    if possible:
        raise Unsupported(config.model_type, what, f"name its --task: {', '.join(possible)}")
    names = ", ".join(sorted(record["name"] for record in records))
    raise Unsupported(config.model_type, what, f"the supported tasks are {names}")


def reads_of(config: Any) -> str | None:
    if type(config) not in transformers.MODEL_MAPPING:
        return None
    main = getattr(transformers.MODEL_MAPPING[type(config)], "main_input_name", None)
    return next((kind for kind, name in MAIN_INPUTS.items() if name == main), None)


def graph_task(model_type: str, record: Record) -> str | None:
    """Optimum's name for the export, if it has one for this type, or else ours."""
    if record["reads"] == "audio":
        return str(record["name"]) if model_type == "whisper" else None
    names = [f"{record['name']}-with-past" if record.get("cached") else record["name"]]
    # It files some segmenters under the wider name.
    if model_type in MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING_NAMES:
        names.append(names[0].replace("semantic-", "image-"))
    return next((name for name in names if name in exports().get(model_type, {})), None)


def exports() -> dict[str, dict[str, Any]]:
    """Optimum's ONNX configs, by model type and task."""
    import optimum.exporters.onnx.model_configs  # noqa: F401 (It fills the table.)
    from optimum.exporters.tasks import TasksManager

    table = TasksManager._LIBRARY_TO_SUPPORTED_MODEL_TYPES["transformers"]
    return {name: backends.get("onnx", {}) for name, backends in table.items()}


def exportable_task(config: Any, record: Record) -> str:
    """Optimum's name for the export, or a refusal."""
    task: str = record["name"]
    if is_timm(config):
        if record["reads"] == "images" and "classification" in task and config.num_labels:
            return task
        why = f" for {task}" if config.num_labels else " without a classifier"
        raise Unsupported(f"timm {config.architecture}", why, "export takes timm's classifiers")

    if is_lone_encoder(config):
        if "marker" in record:
            return task
        raise Unsupported(config.model_type, f" for {task} with no decoder", "export it to embed")

    if task == IMAGE_EMBEDDING:
        if reads_of(config) == "images":
            return task
        raise Unsupported(config.model_type, f" for {task}", "that takes a model of images alone")

    name = graph_task(config.model_type, record)
    why = f" for {task}"
    if name and not record.get("cached"):
        inputs = set(exports()[config.model_type][name](config).inputs)
        if inputs <= FED_INPUTS and MAIN_INPUTS.get(record["reads"]) in inputs:
            return name
        listed = ", ".join(sorted(inputs - FED_INPUTS or inputs))
        supported = f"export takes models that read {record['reads']} alone"
        raise Unsupported(config.model_type, f"{why}, since it takes {listed}", supported)
    if name:
        return name
    types = sorted(other for other in exports() if graph_task(other, record))
    listed = ", ".join(types) if len(types) <= 60 else "the text encoders that Optimum exports"
    raise Unsupported(config.model_type, why, f"for that task export takes {listed}")

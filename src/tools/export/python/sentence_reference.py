"""Loads a sentence-transformers model, also one in version 6's form, which 5 cannot read."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer


def load_sentence_model(folder: Path) -> Any:
    modules = json.loads((folder / "modules.json").read_text())
    newer = any(is_newer(module["type"]) for module in modules)
    if newer:
        folder = respelled(folder, modules)
    model: Any = SentenceTransformer(
        str(folder), device="cpu", model_kwargs={"dtype": torch.float32}
    )
    # Version 6 reads this from the config, and keeps the white space around a text.
    model.truncate_dim = model._model_config.get("truncate_dim")
    if newer:
        model.tokenize = lambda texts, **_: dict(
            model.tokenizer(
                [text.lower() if model[0].do_lower_case else text for text in texts],
                padding=True,
                truncation=True,
                max_length=model.max_seq_length,
                return_tensors="pt",
            )
        )
    return model


def is_newer(module_type: str) -> bool:
    return module_type.startswith("sentence_transformers.") and ".modules." in module_type


def respelled(source: Path, modules: list[dict[str, Any]]) -> Path:
    """A folder of links, in which the same modules and settings have version 5's names."""
    folder = Path(tempfile.mkdtemp(dir=Path(__file__).parent)) / "model"
    shutil.copytree(source.resolve(), folder, copy_function=os.symlink)

    def rewrite(path: Path, value: Any) -> None:
        path.unlink()
        path.write_text(json.dumps(value))

    for module in filter(lambda module: is_newer(module["type"]), modules):
        kind = module["type"].split(".")[-1]
        module["type"] = f"sentence_transformers.models.{kind}"
        name = "sentence_bert_config.json" if kind == "Transformer" else "config.json"
        path = folder / module["path"] / name
        if path.exists():
            rewrite(path, older_settings(kind, json.loads(path.read_text())))
    rewrite(folder / "modules.json", modules)
    return folder


def older_settings(kind: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Leaves out only what version 6 writes by default. Version 5 refuses any other new key."""
    defaults = {
        "transformer_task": "feature-extraction",
        "modality_config": {
            "text": {"method": "forward", "method_output_name": "last_hidden_state"}
        },
        "module_input_name": "sentence_embedding",
        "module_output_name": "token_embeddings" if kind == "Transformer" else "sentence_embedding",
    }
    renamed = {"embedding_dimension": "word_embedding_dimension"}
    return {
        renamed.get(key, key): value
        for key, value in settings.items()
        if key not in defaults or value != defaults[key]
    }

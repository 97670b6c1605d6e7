"""Carries the modules that follow a sentence-transformers model's encoder into an export."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

WITH_WEIGHTS = ("Dense", "LayerNorm")
WITHOUT_WEIGHTS = ("Transformer", "Pooling", "Normalize", "Dropout")
WEIGHTS = "model.safetensors"
OLDER_WEIGHTS = "pytorch_model.bin"


def sentence_home(checkpoint: Path) -> Path:
    """The folder with modules.json. Early versions saved the encoder one folder below it."""
    listing = checkpoint.parent / "modules.json"
    if (checkpoint / "modules.json").exists() or not listing.exists():
        return checkpoint
    paths = [module.get("path") for module in json.loads(listing.read_text())]
    return checkpoint.parent if paths[:1] == [checkpoint.name] else checkpoint


def save_sentence_modules(checkpoint: Path, out: Path) -> None:
    """`checkpoint` holds the encoder's files."""
    home = sentence_home(checkpoint)
    listing = home / "modules.json"
    modules: list[dict[str, Any]] = json.loads(listing.read_text()) if listing.exists() else []
    if not modules:
        return

    for module in modules:
        library, _, name = module["type"].rpartition(".")
        is_own = library.split(".")[0] == "sentence_transformers"
        if not is_own or name not in WITH_WEIGHTS + WITHOUT_WEIGHTS:
            raise ValueError(
                f"Its {module['type']} module would be left out. "
                "Use 'optimum-cli export onnx --library sentence_transformers'."
            )
        folder = Path(module.get("path", ""))
        if folder.is_absolute() or ".." in folder.parts:
            raise ValueError(f"modules.json names the folder {folder}, which is outside the model")
        if name == "Transformer":
            module["path"] = ""
        elif folder.parts:
            copy_if_present(home / folder / "config.json", out / folder / "config.json")
            if name in WITH_WEIGHTS:
                save_weights(find_weights(home, folder), out / folder / WEIGHTS)

    settings = "config_sentence_transformers.json"
    copy_if_present(home / settings, out / settings)
    (out / "modules.json").write_text(json.dumps(modules, indent=2))


def copy_if_present(source: Path, target: Path) -> None:
    if source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


def find_weights(home: Path, folder: Path) -> Path:
    for name in (WEIGHTS, OLDER_WEIGHTS):
        if (home / folder / name).exists():
            return home / folder / name
    raise ValueError(f"The module in {folder} has neither {WEIGHTS} nor {OLDER_WEIGHTS}")


def save_weights(source: Path, target: Path) -> None:
    if source.name == WEIGHTS:
        copy_if_present(source, target)
        return
    tensors = torch.load(source, map_location="cpu", weights_only=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, str(target))

"""The tensors inside a model's arguments and results, and files that hold them."""

from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Place = tuple[str | int, ...]
Arrays = dict[str, NDArray[Any]]


def mapped(value: Any, change: Callable[[Place, Any], Any], place: Place = ()) -> Any:
    """The same structure, with each tensor changed."""
    if isinstance(value, (torch.Tensor, np.ndarray)):
        return change(place, value)
    if isinstance(value, Mapping):
        items = {key: mapped(item, change, (*place, key)) for key, item in value.items()}
        # Transformers' outputs are data classes as well as dicts.
        is_record = hasattr(value, "__dataclass_fields__")
        return type(value)(**items) if is_record else items
    if isinstance(value, (list, tuple)):
        parts = [mapped(item, change, (*place, at)) for at, item in enumerate(value)]
        return type(value)(*parts) if hasattr(value, "_fields") else type(value)(parts)
    return value


def tensors_in(value: Any) -> dict[Place, Any]:
    found: dict[Place, Any] = {}
    mapped(value, found.setdefault)
    return found


def names_for(places: list[Place], usual: str) -> list[str]:
    """A tensor's own key if that tells it apart, and otherwise its number."""
    keys = [place[-1] if place and isinstance(place[-1], str) else None for place in places]
    return [
        key if key and keys.count(key) == 1 else usual if len(keys) == 1 else f"{usual}_{at}"
        for at, key in enumerate(keys)
    ]


def array_of(tensor: Any) -> NDArray[Any]:
    if isinstance(tensor, torch.Tensor):
        tensor = tensor.detach().cpu()
        tensor = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
    return np.array(tensor)


class Store:
    def __init__(self, folder: Path) -> None:
        self.paths = (folder / f"{number}.tensor" for number in count())

    def write(self, arrays: Arrays) -> dict[str, Any]:
        stored = {}
        for name, array in arrays.items():
            if array.dtype.kind not in "biuf":
                raise TypeError(f"The model's '{name}' holds {array.dtype}, and not numbers")
            path = next(self.paths)
            path.write_bytes(array.tobytes())
            stored[name] = {"type": array.dtype.name, "dims": array.shape, "file": str(path)}
        return stored

    @staticmethod
    def read(stored: dict[str, Any]) -> NDArray[Any]:
        array: NDArray[Any] = np.fromfile(stored["file"], stored["type"])
        return array.reshape(stored["dims"])

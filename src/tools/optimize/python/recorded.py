"""The runs of a real worker, as tap.ts wrote them down, and sessions to repeat them on."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from model_graph import Model
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]


def runs_of(model: Model, folder: Path) -> list[Feeds]:
    """Those that fed this graph."""
    names = {each.name for each in model.proto.graph.input} - set(model.tensors)
    runs = []
    for path in sorted(folder.glob("*.run"), key=lambda path: int(path.stem)):
        with open(path, "rb") as file:
            specs, start = json.loads(file.readline()), file.tell()
        if set(specs) != names:
            continue
        data, feeds = np.memmap(path, np.uint8, "r"), {}
        for name, (dtype, dims, size) in specs.items():
            feeds[name] = np.asarray(data[start : start + size]).view(dtype).reshape(dims)
            start += size
        runs.append(feeds)
    return runs


def session_of(model: Model) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(model.path.parent)
    )
    return onnxruntime.InferenceSession(model.proto.SerializeToString(), options)

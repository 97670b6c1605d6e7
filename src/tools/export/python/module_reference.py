"""Python's outputs for TorchScript or a model class, which is loaded afresh from the source."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from graph_check import Arrays, Graph
from recording import arrays_of
from torch_module import TorchModule, named

# Tried in turn for the first input, if it is of integers: how many ids the model knows is unknown.
ID_LIMITS = (100, 10, 2)


class ModuleReference:
    def __init__(self, job: dict[str, Any], graph: str) -> None:
        self.model = TorchModule(job).load().eval()
        self.graph = Graph(Path(graph))
        self.specs = job["inputs"]
        count = len(self.specs)
        usual = ["input"] if count == 1 else [f"input_{index}" for index in range(count)]
        self.names = [spec.get("name", name) for spec, name in zip(self.specs, usual, strict=True)]
        self.output_names = job.get("outputs")
        self.random = np.random.default_rng(1)

    def describe(self) -> dict[str, Any]:
        return {"name": f"the model itself, in PyTorch {torch.__version__.split('+')[0]}"}

    def answer(
        self,
        shapes: list[list[int]] | None = None,
        given: dict[str, Any] | None = None,
        brief: bool = False,
    ) -> dict[str, Any]:
        """Runs made-up tensors of these `shapes`, or the `given` ones. `brief` omits the values."""
        inputs, outputs = self.run_made_up(shapes) if shapes else self.run(self.read(given or {}))
        raw = self.graph.check(inputs, outputs)
        if not any(values.size for values in outputs.values()) and "fault" not in raw[0]:
            raise ValueError("its outputs are empty, as when a detector finds nothing")
        return {"raw": raw} if brief else {"raw": raw, "inputs": inputs, "result": outputs}

    def run(self, inputs: Arrays) -> tuple[Arrays, Arrays]:
        # Copies, since a model may change its input in place.
        with torch.no_grad():
            output = self.model(*(torch.tensor(values) for values in inputs.values()))
        outputs = named(output)
        renamed = dict(zip(self.output_names or outputs, outputs.values(), strict=True))
        return inputs, arrays_of(renamed)

    def read(self, given: dict[str, Any]) -> Arrays:
        """Each is nested lists, or has `dims` and either `data` or the `path` of float32 values."""
        inputs = {}
        for name, spec in zip(self.names, self.specs, strict=True):
            # The graph does not take an input that the model never reads.
            value = given.get(name, np.zeros(spec["dims"]))
            if isinstance(value, dict):
                flat = np.fromfile(value["path"], np.float32) if "path" in value else value["data"]
                value = np.reshape(flat, value["dims"])
            inputs[name] = np.asarray(value).astype(spec["type"])
        return inputs

    def run_made_up(self, shapes: list[list[int]]) -> tuple[Arrays, Arrays]:
        for limit in ID_LIMITS[:-1] if "int" in self.specs[0]["type"] else ():
            try:
                return self.run(self.made_up(shapes, limit))
            except (IndexError, RuntimeError):
                continue
        return self.run(self.made_up(shapes, ID_LIMITS[-1]))

    def made_up(self, shapes: list[list[int]], limit: int) -> Arrays:
        inputs = {}
        for index, (name, spec, dims) in enumerate(
            zip(self.names, self.specs, shapes, strict=True)
        ):
            values: Any
            if "float" in spec["type"]:
                # Sixty-fourths, which are short in JSON and exact in every type.
                values = self.random.integers(1, 65, dims) / 64
            else:
                values = self.random.integers(0, 2 if index else limit, dims)
                # It may be a mask, and a row with nothing to attend to has no right answer.
                values[..., 0] = 1
            inputs[name] = values.astype(spec["type"])
        return inputs

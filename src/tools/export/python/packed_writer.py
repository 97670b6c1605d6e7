"""Writes one ONNX file. A large tensor goes to the data file at once, so none is held."""

import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

METADATA_KEY = "torchserve_node.generator"
# The first with RotaryEmbedding and RMSNormalization.
OPSET, IR_VERSION = 23, 11
PAGE = 4096

Dims = list[int | str]


def value_info(name: str, dtype: str, dims: Dims) -> Any:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), dims
    )


class Writer:
    """Its methods take and return the names of values."""

    def __init__(self, data: BinaryIO | None) -> None:
        """Without a data file, all tensors stay in the graph."""
        self.data = data
        self.graph = onnx.GraphProto(name="generator")
        self.known: dict[Any, list[str]] = {}

    def input(self, name: str, dtype: str, dims: Dims) -> str:
        self.graph.input.append(value_info(name, dtype, dims))
        return name

    def output(self, name: str, dims: Dims, value: str) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [name], name))
        self.graph.output.append(value_info(name, "float32", dims))

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.ops(1, operator, *inputs, **attributes)[0]

    def ops(self, count: int, operator: str, *inputs: str, **attributes: Any) -> list[str]:
        """An operator on the same values is written once, so every layer may ask for a mask."""
        key = (operator, inputs, repr(attributes))
        if key not in self.known:
            domain, _, kind = operator.rpartition(".")
            name = f"{kind}{len(self.graph.node)}"
            self.known[key] = [f"{name}.{index}" for index in range(count)]
            self.graph.node.append(
                helper.make_node(kind, inputs, self.known[key], name, None, domain, **attributes)
            )
        return self.known[key]

    def constant(self, value: Any, dtype: str = "int64") -> str:
        array = np.array(value, dtype)
        key = (dtype, array.shape, array.tobytes())
        if key not in self.known:
            self.known[key] = [self.weight(array)]
        return self.known[key][0]

    def weight(self, array: NDArray[Any]) -> str:
        name = f"w{len(self.graph.initializer)}"
        if self.data is None or array.nbytes < PAGE:
            self.graph.initializer.append(numpy_helper.from_array(array, name))
            return name
        self.data.write(bytes(-self.data.tell() % PAGE))
        tensor = self.graph.initializer.add(name=name, dims=array.shape)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        location = Path(self.data.name).name
        place = {"location": location, "offset": self.data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.data.write(np.ascontiguousarray(array).data)
        return name

    def alias(self, weight: str) -> str:
        """The same bytes under a second name. ONNX Runtime packs one, and only maps the other."""
        original = next(tensor for tensor in self.graph.initializer if tensor.name == weight)
        name = f"w{len(self.graph.initializer)}"
        self.graph.initializer.append(original)
        self.graph.initializer[-1].name = name
        return name

    def reshape(self, value: str, *dims: int) -> str:
        return self.op("Reshape", value, self.constant(dims))

    def times(self, value: str, factor: float) -> str:
        return value if factor == 1 else self.op("Mul", value, self.constant(factor, "float32"))

    def save(self, path: Path, metadata: dict[str, int] | None) -> None:
        model = helper.make_model(
            self.graph,
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)],
            producer_name="torchserve-node",
        )
        if metadata:
            helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
        path.write_bytes(model.SerializeToString())

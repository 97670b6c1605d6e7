"""An ONNX model whose products with constant weights, and whose tables, can be replaced."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Floats = NDArray[np.float32]

PAGE = 4096
# A narrower product gains no speed, and is often the head that every answer passes through.
LEAST_WIDTH = 16
LEAST_TABLE_ROWS = 64


@dataclass
class Product:
    """`input @ weight + bias`, from a MatMul or a Gemm."""

    node: Any
    tensor: Any
    is_transposed: bool
    bias: str | None
    # Inside a branch or a loop, its input cannot be watched.
    is_nested: bool

    @property
    def input(self) -> str:
        return str(self.node.input[0])

    @property
    def size(self) -> int:
        return Model.size(self.tensor)


def graphs_in(graph: Any) -> Iterator[Any]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def attributes_of(node: Any) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


class Model:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.proto = onnx.load(path, load_external_data=False)
        self.graphs = list(graphs_in(self.proto.graph))
        self.opset = next((e.version for e in self.proto.opset_import if e.domain == ""), 0)
        self.tensors = {each.name: each for graph in self.graphs for each in graph.initializer}
        self.has_data_file = any(each.external_data for each in self.tensors.values())
        # From this version on, a weight that is an input too can be overridden by a request.
        settable = self.proto.graph.input if self.proto.ir_version >= 4 else []
        self.settable = {each.name for each in settable}
        self.makers = {name: node for node in self.nodes() for name in node.output}
        names = Counter(each.name for graph in self.graphs for each in graph.initializer)
        names.update(name for node in self.nodes() for name in node.output)
        # Such a name means one thing in one branch, and another in the other.
        self.ambiguous = {name for name, count in names.items() if count > 1}
        self.labels = {node.name for node in self.nodes()}
        # By the identity of each node, which is kept with them, since two branches may share names.
        self.replacements: dict[int, tuple[Any, list[Any]]] = {}
        self.pending: list[Any] = []
        self.count = 0

    @staticmethod
    def size(tensor: Any) -> int:
        return int(np.prod(tensor.dims))

    def nodes(self) -> Iterator[Any]:
        return (node for graph in self.graphs for node in graph.node)

    def matrix(self, name: str) -> tuple[Any, bool] | None:
        """The constant float32 matrix behind a value, and whether the value is its transpose."""
        if name in self.ambiguous:
            return None
        if name in self.tensors:
            tensor = self.tensors[name]
            fits = tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) == 2
            return (tensor, False) if fits and name not in self.settable else None
        maker = self.makers.get(name)
        if maker is None or maker.op_type not in ("Identity", "Transpose"):
            return None
        found = self.matrix(maker.input[0])
        flips = maker.op_type == "Transpose" and attributes_of(maker).get("perm") != [0, 1]
        return found and (found[0], found[1] != flips)

    def products(self) -> list[Product]:
        found = []
        for graph in self.graphs:
            for node in graph.node:
                if node.op_type not in ("MatMul", "Gemm") or node.domain:
                    continue
                given, matrix = attributes_of(node), self.matrix(node.input[1])
                is_plain = given.get("alpha", 1) == given.get("beta", 1) == 1
                if not matrix or not is_plain or given.get("transA"):
                    continue
                if min(matrix[0].dims) >= LEAST_WIDTH:
                    is_transposed = matrix[1] != bool(given.get("transB"))
                    bias = node.input[2] if len(node.input) > 2 and node.input[2] else None
                    is_nested = graph is not self.graphs[0]
                    found.append(Product(node, matrix[0], is_transposed, bias, is_nested))
        return found

    def tables(self) -> list[tuple[Any, Any]]:
        """Each Gather of rows from an embedding table, with that table."""
        gathers = [n for n in self.nodes() if n.op_type == "Gather" and not n.domain]
        found = [(n, self.matrix(n.input[0])) for n in gathers if not attributes_of(n).get("axis")]
        return [
            (node, matrix[0])
            for node, matrix in found
            if matrix and not matrix[1] and matrix[0].dims[0] >= LEAST_TABLE_ROWS
        ]

    def values(self, tensor: Any) -> Floats:
        # Reading external data would store it in the tensor.
        copy = onnx.TensorProto()
        copy.CopyFrom(tensor)
        return numpy_helper.to_array(copy, str(self.path.parent))

    def weight(self, product: Product) -> Floats:
        """As [inputs, outputs]."""
        values = self.values(product.tensor)
        return values.T if product.is_transposed else values

    def name(self) -> str:
        """One that is new, even in a model that has been through this before."""
        while True:
            self.count += 1
            name = f"quantized.{self.count}"
            if name not in self.tensors and name not in self.makers and name not in self.labels:
                return name

    def constant(self, value: Any, dtype: str = "float32") -> str:
        tensor = numpy_helper.from_array(np.asarray(value, dtype, order="C"), self.name())
        self.proto.graph.initializer.append(tensor)
        return str(tensor.name)

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        domain, _, kind = operator.rpartition(".")
        name = self.name()
        self.pending.append(
            helper.make_node(kind, inputs, [name], name, None, domain, **attributes)
        )
        return name

    def copy(self, node: Any) -> str:
        return self.op(node.op_type, *node.input, **attributes_of(node))

    def reduce(self, operator: str, value: str) -> str:
        """Over the last axis."""
        if self.opset < 18:
            return self.op(operator, value, axes=[-1])
        return self.op(operator, value, self.constant([-1], "int64"))

    def replace(self, node: Any) -> None:
        """The operators since the last call take its place. The last of them gives its output."""
        self.pending[-1].output[0] = node.output[0]
        self.replacements[id(node)], self.pending = (node, self.pending), []

    def finish(self) -> None:
        # Inner graphs go first, since rewriting a graph copies those inside it.
        for graph in reversed(self.graphs):
            nodes = [new for old in graph.node for new in self.replaced(old)]
            used = {each.name for each in graph.output}
            kept = []
            for node in reversed(nodes):
                if used.intersection(node.output):
                    kept.append(node)
                    inner = [g for a in node.attribute if a.HasField("g") for g in graphs_in(a.g)]
                    used.update(node.input, (i for g in inner for n in g.node for i in n.input))
                    used.update(each.name for g in inner for each in g.output)
            copies = [onnx.NodeProto.FromString(node.SerializeToString()) for node in kept]
            del graph.node[:]
            graph.node.extend(reversed(copies))
            self.drop_unused(graph, used | self.settable)
        if all(each.domain != "com.microsoft" for each in self.proto.opset_import):
            self.proto.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        self.proto.ir_version = max(self.proto.ir_version, 4)

    def replaced(self, node: Any) -> list[Any]:
        return self.replacements.get(id(node), (node, [node]))[1]

    def drop_unused(self, graph: Any, used: set[str]) -> None:
        for at in reversed(range(len(graph.input))):
            name = graph.input[at].name
            if graph is self.graphs[0] and name in self.tensors and name not in self.settable:
                del graph.input[at]
        for at in reversed(range(len(graph.initializer))):
            if graph.initializer[at].name not in used:
                del graph.initializer[at]

    def prepare_for_library(self) -> None:
        """ONNX Runtime's quantizer needs the weights at hand and constant, and each node named."""
        onnx.load_external_data_for_model(self.proto, str(self.path.parent))
        self.drop_unused(self.proto.graph, set(self.tensors))
        self.proto.ir_version = max(self.proto.ir_version, 4)
        for node in self.proto.graph.node:
            node.name = node.name or self.name()
            # An exporter stores equal biases once, and the quantizer does not look behind that.
            for at, name in enumerate(node.input):
                maker = self.makers.get(name)
                if maker and maker.op_type == "Identity" and maker.input[0] in self.tensors:
                    node.input[at] = self.constant_like(self.tensors[maker.input[0]])

    def constant_like(self, tensor: Any) -> str:
        values = self.values(tensor)
        return self.constant(values, values.dtype.name)

    def save(self, path: Path) -> None:
        """Its weights go beside it if the source's lay beside that. Equal ones are stored once."""
        self.finish()
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.load_external_data_for_model(self.proto, str(self.path.parent))
        if self.has_data_file:
            offsets: dict[bytes, int] = {}
            with open(f"{path}_data", "wb") as data:
                for tensor in (t for g in graphs_in(self.proto.graph) for t in g.initializer):
                    raw = tensor.raw_data
                    if len(raw) < PAGE:
                        continue
                    key = hashlib.sha256(raw).digest()
                    if key not in offsets:
                        data.write(bytes(-data.tell() % PAGE))
                        offsets[key] = data.tell()
                        data.write(raw)
                    onnx.external_data_helper.set_external_data(
                        tensor, f"{path.name}_data", offsets[key], len(raw)
                    )
                    tensor.ClearField("raw_data")
        path.write_bytes(self.proto.SerializeToString())

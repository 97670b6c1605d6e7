"""Writes graphs of tensors for optimize, each with its samples, in folders of their own: FOLDER"""

import json
import sys
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

random = np.random.default_rng(0)
node = helper.make_node


def value(name, width):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])


def write(name, nodes, weights, rows, width, opset=17, ir_version=9):
    tensors = [numpy_helper.from_array(np.float32(w), key) for key, w in weights.items()]
    inputs = [value("x", rows.shape[1])]
    if ir_version < 4:
        inputs += [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in tensors]
    graph = helper.make_graph(nodes, name, inputs, [value("y", width)], tensors)
    opsets = [helper.make_opsetid("", opset)]
    folder = Path(sys.argv[1], name)
    (folder / "model").mkdir(parents=True)
    model = helper.make_model(graph, ir_version=ir_version, opset_imports=opsets)
    (folder / "model/model.onnx").write_bytes(model.SerializeToString())
    lines = [json.dumps({"x": [row.round(4).tolist()]}) for row in rows]
    (folder / "samples.jsonl").write_text("\n".join(lines))


def matrix(inputs, outputs):
    return random.normal(size=(inputs, outputs)) / np.sqrt(inputs)


def chain(count):
    names = ["x", *(f"h{at}" for at in range(1, count)), "y"]
    return [node("MatMul", [names[at], f"w{at}"], [names[at + 1]]) for at in range(count)]


normal = random.normal(size=(80, 64))

# Nearly all its time goes to reading weights, so smaller ones are faster on any machine.
sizes = [64, 2048, 2048, 2048, 2048, 16]
wide = {f"w{at}": matrix(*sizes[at : at + 2]) for at in range(5)}
write("wide", chain(5), wide, normal, 16)

# Its third product takes the difference of two large and nearly equal sums.
large, small = 300 * matrix(2048, 1024), matrix(2048, 1024)
cancelling = {
    "w0": matrix(64, 2048),
    "w1": np.hstack([large + small, large]),
    "w2": np.vstack([half := matrix(1024, 2048), -half]),
    "w3": matrix(2048, 16),
}
write("cancelling", chain(4), cancelling, normal, 16)

# Every weight and every input is as large as can be, which saturates a careless 8-bit product.
level = np.arange(80)[:, None] / 80 * np.ones(64)
write("level", chain(1), {"w0": np.full((64, 32), 1 / 64)}, level, 32)

gemms = [
    node("Gemm", ["x", "a", "bias"], ["h"], transB=1),
    node("Transpose", ["b"], ["turned"]),
    node("MatMul", ["h", "turned"], ["i"]),
    node("Gemm", ["i", "a", "bias"], ["y"], alpha=0.5, beta=2.0),
]
weights = {"a": matrix(64, 64), "b": matrix(64, 64), "bias": random.normal(size=64)}
write("old", gemms, weights, normal, 64, opset=11, ir_version=3)


def branch(weight):
    return helper.make_graph([node("MatMul", ["x", weight], ["z"])], weight, [], [value("z", 64)])


choice = [
    node("ReduceMean", ["x"], ["mean"], keepdims=0),
    node("Greater", ["mean", "zero"], ["is_high"]),
    node("If", ["is_high"], ["y"], then_branch=branch("a"), else_branch=branch("b")),
]
write("branching", choice, {"a": matrix(64, 64), "b": matrix(64, 64), "zero": 0}, normal, 64)
print("null")

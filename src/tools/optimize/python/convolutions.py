"""Convolutions in 8 bits, within the ranges that their inputs had on the samples."""

import tempfile
from pathlib import Path

import onnx
from model_graph import Model
from onnxruntime import quantization
from recorded import Feeds

# Those between convolutions are rounded too, or each would be a way back to float32.
OPERATORS = ["Conv", "Add", "Relu", "Clip", "MaxPool", "GlobalAveragePool", "Concat"]
FIRST_OPSET_WITH_CHANNELS = 13


class Reader:
    def __init__(self, runs: list[Feeds]) -> None:
        self.runs = iter(runs)

    def get_next(self) -> Feeds | None:
        return next(self.runs, None)


def convolution_size(model: Model) -> int:
    weights = [node.input[1] for node in model.nodes() if node.op_type == "Conv"]
    found = [model.tensors[name] for name in weights if name in model.tensors]
    return sum(model.size(each) for each in found if each.data_type == onnx.TensorProto.FLOAT)


def write_convolutions(source: Path, target: Path, runs: list[Feeds], is_careful: bool) -> None:
    """A careful one takes each range from the usual picture, and spares the first convolution."""
    model = Model(source)
    model.prepare_for_library()
    if model.opset < FIRST_OPSET_WITH_CHANNELS:
        model.proto = onnx.version_converter.convert_version(model.proto, FIRST_OPSET_WITH_CHANNELS)
    first = next(node.name for node in model.proto.graph.node if node.op_type == "Conv")
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "plain.onnx")
        onnx.save(model.proto, plain)
        target.parent.mkdir(parents=True, exist_ok=True)
        quantization.quantize_static(
            plain,
            target,
            Reader(runs),
            op_types_to_quantize=OPERATORS,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # Without VNNI, the sums of full 8-bit products can saturate.
            reduce_range=True,
            nodes_to_exclude=[first] if is_careful else [],
            extra_options={"CalibMovingAverage": is_careful},
        )

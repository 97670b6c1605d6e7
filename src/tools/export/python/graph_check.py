"""Runs the exported graph on what the source model was given, and compares their raw outputs."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from detectors import paired
from numpy.typing import NDArray
from packed_feeds import decode, encode, is_packed

Arrays = dict[str, NDArray[Any]]

ENCODER_FILE = "encoder_model.onnx"


def tolerance_for(values: NDArray[Any]) -> float:
    """What rounding explains. It follows their range, so that small outputs hide no fault."""
    finite = values[np.isfinite(values)]
    if finite.size == 0 or values.dtype.kind != "f":
        return 0.0
    share = 1e-2 if values.dtype == np.float16 else 5e-4
    low, high = float(finite.min()), float(finite.max())
    return share * (high - low) + share / 10 * max(-low, high) + 1e-6


def compare(name: str, theirs: NDArray[Any], ours: NDArray[Any]) -> dict[str, Any]:
    if theirs.shape != ours.shape:
        shapes = f"{list(ours.shape)}, and the source's {list(theirs.shape)}"
        return {"fault": f"the graph's {name} has the shape {shapes}"}
    same = (theirs == ours) | ((theirs != theirs) & (ours != ours))
    kind = np.result_type(theirs, np.float32)
    difference = float(np.abs(theirs[~same].astype(kind) - ours[~same]).max(initial=0))
    if not np.isfinite(difference):
        return {"fault": f"only one of the graph and the source gives finite values for {name}"}
    return {"output": name, "difference": difference, "tolerance": tolerance_for(theirs)}


def in_source_order(outputs: Arrays, expected: Arrays) -> Arrays:
    """RT-DETR ranks its queries by a score, so rounding decides the order of two that are level."""
    names = ("logits", "pred_boxes")
    if not all(name in outputs and name in expected for name in names):
        return outputs
    ours, theirs = (np.hstack([side[name][0] for name in names]) for side in (outputs, expected))
    if ours.shape != theirs.shape or len(outputs["logits"]) != 1:
        return outputs
    order = [int(np.abs(ours - row).max(1).argmin()) for row in theirs]
    if len(set(order)) < len(order):
        return outputs
    return {**outputs, **{name: outputs[name][:, order] for name in names}}


class Graph:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.sessions: dict[Path, Any] = {}

    def check(self, inputs: Arrays, expected: Arrays, last: bool = False) -> list[dict[str, Any]]:
        """With `last`, only the last position counts, as when the next token is chosen."""
        try:
            outputs = self.run(inputs)
        except Exception as error:
            return [{"fault": f"the graph fails on Python's input: {str(error).strip()[:300]}"}]
        outputs = in_source_order(outputs, expected)
        expected, outputs = paired(expected, outputs)
        pairs = [(name, expected[name], outputs[name]) for name in outputs if name in expected]
        if not pairs:
            name = next(iter(outputs))
            pairs = [(name, next(iter(expected.values())), outputs[name])]
        if last:
            pairs = [(name, theirs[:, -1], ours[:, -1]) for name, theirs, ours in pairs]
        return [compare(*pair) for pair in pairs]

    def run(self, inputs: Arrays) -> Arrays:
        if is_packed(self.session(self.path)):
            return {"logits": self.run_packed(inputs)}
        if "decoder_input_ids" in inputs:
            states = self.run_file(self.path.with_name(ENCODER_FILE), inputs)
            inputs = {
                "input_ids": inputs["decoder_input_ids"],
                "encoder_hidden_states": next(iter(states.values())),
                "encoder_attention_mask": np.ones_like(inputs["input_ids"]),
            }
        return self.run_file(self.path, inputs)

    def run_packed(self, inputs: Arrays) -> NDArray[Any]:
        """The rows are the beams of one text."""
        rows, source = inputs["input_ids"], None
        if "decoder_input_ids" in inputs:
            source = encode(self.session(self.path.with_name(ENCODER_FILE)), rows[0])
            rows = inputs["decoder_input_ids"]
        return np.stack([decode(self.session(self.path), ids, source) for ids in rows])

    def session(self, path: Path) -> Any:
        if path not in self.sessions:
            options = onnxruntime.SessionOptions()
            # A failure is reported once, by the caller. Spinning threads would slow PyTorch.
            options.log_severity_level = 4
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self.sessions[path] = onnxruntime.InferenceSession(str(path), options)
        return self.sessions[path]

    def run_file(self, path: Path, inputs: Arrays) -> Arrays:
        session = self.session(path)
        feeds = {spec.name: feed_for(spec, inputs) for spec in session.get_inputs()}
        names = [spec.name for spec in session.get_outputs() if not spec.name.startswith("present")]
        return dict(zip(names, session.run(names, feeds), strict=True))


def feed_for(spec: Any, inputs: Arrays) -> NDArray[Any]:
    """What the source was given, or what it assumes where it is given nothing."""
    name, shape = spec.name, spec.shape
    element = spec.type.removeprefix("tensor(").removesuffix(")")
    dtype = {"float": "float32", "double": "float64"}.get(element, element)
    if name == "pixel_mask":
        # One picture has no padding, and some exports fix the mask's size.
        sizes = zip(shape[1:], inputs["pixel_values"].shape[2:], strict=True)
        return np.ones([1, *(dim if isinstance(dim, int) else own for dim, own in sizes)], dtype)
    if name in inputs:
        return inputs[name].astype(dtype, copy=False)
    if name.startswith("past_key_values"):
        return np.zeros([1, shape[1], 0, shape[3]], dtype)
    if name == "use_cache_branch":
        return np.array([False])
    if name in ("attention_mask", "token_type_ids"):
        return np.full(inputs["input_ids"].shape, name == "attention_mask", dtype)
    if name == "position_ids":
        return np.arange(inputs["input_ids"].shape[1], dtype=dtype)[None]
    raise ValueError(f"it takes {name}, which Python does not give")

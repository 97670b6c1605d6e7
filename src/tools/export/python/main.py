"""Runs one export. The job is JSON in the first argument, and the outcome is written where it says."""

import json
import logging
import sys
import warnings
from pathlib import Path

import numpy as np


def quantize(folder):
    from onnxruntime.quantization import QuantType, quantize_dynamic

    for path in sorted(folder.rglob("*.onnx")):
        print(f"Quantizing {path.name} to int8", file=sys.stderr)
        # ONNX Runtime has no fast integer convolution, so only the matrices are quantized.
        options = {"op_types_to_quantize": ["MatMul", "Gather"], "extra_options": {"EnableSubgraph": True}}
        data = path.with_name(f"{path.name}_data")
        quantize_dynamic(path, path, weight_type=QuantType.QInt8, use_external_data_format=data.exists(), **options)
        data.unlink(missing_ok=True)


def largest_difference(ours, theirs):
    if [a.shape for a in ours] != [b.shape for b in theirs]:
        return None
    return max((float(np.abs(a.astype(float) - b).max()) for a, b in zip(ours, theirs) if a.size), default=None)


def run(job):
    out = Path(job["out"])
    if job["kind"] == "checkpoint":
        from checkpoint import Checkpoint as Source
    elif job["kind"] == "onnx":
        from checkpoint import Downloaded as Source
    else:
        from torch_module import TorchModule as Source
    source = Source(job)
    expected = source.export(out)
    if job.get("quantize"):
        quantize(out)
    print("Comparing the exported model with its source", file=sys.stderr)
    largest = max((float(np.abs(values.astype(float)).max()) for values in expected if values.size), default=0)
    return {"difference": largest_difference(source.run_exported(out), expected), "largest": largest}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    job = json.loads(sys.argv[1])
    try:
        outcome = run(job)
    except Exception as error:
        outcome = {"error": str(error).strip()[:2000] or type(error).__name__}
    Path(job["outcome"]).write_text(json.dumps(outcome))

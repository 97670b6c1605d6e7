"""Runs one export. The job is JSON in the first argument. Each line of stdin is a call, answered on descriptor 3."""

import gc
import json
import logging
import os
import sys
import warnings
from pathlib import Path

# It must come before ONNX Runtime, which would load the system's older C++ library in place of its own.
import torch  # noqa: F401


class Exporter:
    def __init__(self, job):
        self.job = job
        self.reference = None

    def check(self):
        from checkpoint import Checkpoint

        Checkpoint(self.job).check()

    def export(self):
        if self.job["kind"] == "checkpoint":
            from checkpoint import Checkpoint as Source
        else:
            from torch_module import TorchModule as Source
        Source(self.job).export(Path(self.job["out"]))
        gc.collect()
        return self.job.get("inputs")

    def open(self, **options):
        if self.job["kind"] == "module":
            from module_reference import ModuleReference as Reference
        else:
            from pipeline_reference import PipelineReference as Reference
        self.reference = Reference(self.job, **options)
        return self.reference.describe()

    def answer(self, **question):
        return self.reference.answer(**question)

    def close(self):
        self.reference = None
        gc.collect()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    exporter = Exporter(json.loads(sys.argv[1]))
    with os.fdopen(3, "w") as replies:
        for line in sys.stdin.buffer:
            method, arguments = json.loads(line)
            try:
                reply = json.dumps({"value": getattr(exporter, method)(**arguments)}, allow_nan=False, default=lambda value: value.tolist())
            except KeyboardInterrupt:
                raise
            # A panic in the tokenizers library is no Exception.
            except BaseException as error:
                reply = json.dumps({"error": str(error).strip()[:2000] or type(error).__name__})
            print(reply, file=replies, flush=True)

"""A Python model for Triton. It runs its version's model.onnx, or with none answers with ones."""

import json
import os
import sys

sys.path.insert(0, os.environ["STAND_IN_PACKAGES"])

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, args):
        self.outputs = json.loads(args["model_config"])["output"]
        path = os.path.join(args["model_repository"], args["model_version"], "model.onnx")
        self.session = onnxruntime.InferenceSession(path) if os.path.exists(path) else None

    def run(self, request):
        if self.session is None:
            return [np.ones(np.abs(output["dims"]), triton.triton_string_to_numpy(output["data_type"])) for output in self.outputs]
        feeds = {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}
        return self.session.run([output["name"] for output in self.outputs], feeds)

    def execute(self, requests):
        names = [output["name"] for output in self.outputs]
        return [triton.InferenceResponse(list(map(triton.Tensor, names, self.run(request)))) for request in requests]

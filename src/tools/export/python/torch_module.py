"""TorchScript files, and model classes with their state dicts, through PyTorch's exporter."""

import importlib.util
import inspect
import sys
import zipfile
from pathlib import Path

import torch
from detectors import trace_exact_sizes
from text_module import export_text_module


def is_torchscript(path):
    return zipfile.is_zipfile(path) and any(name.endswith("constants.pkl") for name in zipfile.ZipFile(path).namelist())


def load_class(model_file, weights):
    """As TorchServe does: the file's only class, made without arguments."""
    sys.path.insert(0, str(model_file.parent))
    spec = importlib.util.spec_from_file_location("exported_model", model_file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    classes = [value for _, value in inspect.getmembers(module, inspect.isclass) if value.__module__ == spec.name]
    if len(classes) != 1:
        raise ValueError(f"{model_file.name} must define exactly one class, and it defines {len(classes)}")
    model = classes[0]()
    if weights.suffix == ".safetensors":
        from safetensors.torch import load_file

        model.load_state_dict(load_file(weights))
    else:
        model.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True))
    return model


def named(output):
    """A model's outputs by name. torchvision's detectors give a list with one dict per image."""
    if isinstance(output, tuple) and len(output) == 2 and isinstance(output[1], list):
        output = output[1]
    if isinstance(output, list) and len(output) == 1 and isinstance(output[0], dict):
        output = output[0]
    if isinstance(output, dict):
        return dict(output)
    if isinstance(output, torch.Tensor):
        return {"output": output}
    return {f"output_{index}": value for index, value in enumerate(output)}


class TorchModule:
    def __init__(self, job):
        self.job = job

    def load(self):
        weights = Path(self.job["source"])
        if self.job.get("modelFile"):
            return load_class(Path(self.job["modelFile"]), weights)
        if is_torchscript(weights):
            return torch.jit.load(weights, map_location="cpu")
        raise ValueError(f"{weights.name} is not TorchScript. For a state dict, name the file with its class in --model-file.")

    def export(self, out):
        model = self.load().eval()
        if self.job.get("tokenizer"):
            self.job.update(export_text_module(model, named, self.job, out))
            return
        torch.manual_seed(0)
        inputs = [(torch.rand(spec["dims"]) * (1 if "float" in spec["type"] else 2)).to(getattr(torch, spec["type"])) for spec in self.job["inputs"]]
        with torch.no_grad():
            expected = named(model(*inputs))

        names = ["input"] if len(inputs) == 1 else [f"input_{index}" for index in range(len(inputs))]
        names = [spec.get("name", name) for spec, name in zip(self.job["inputs"], names)]
        if "boxes" in expected:
            # A detector takes one image of any size, and finds any number of things in it.
            axes = {names[0]: {2: "height", 3: "width"}, **{name: {0: "detections"} for name in expected}}
        else:
            # Integers of two dimensions are token ids, or their masks.
            axes = {name: {0: "batch", **({1: "sequence"} if value.dim() == 2 and not value.is_floating_point() else {})} for name, value in zip(names, inputs)}
            axes.update({name: {0: "batch"} for name, value in expected.items() if value.dim() and len(value) == len(inputs[0])})

        print("Exporting to ONNX", file=sys.stderr)
        options = {"input_names": names, "output_names": list(expected), "dynamic_axes": axes, "opset_version": 17, "dynamo": False}
        trace_exact_sizes()
        torch.onnx.export(model, tuple(inputs), str(out / "model.onnx"), **options)

"""Writes the models and tokenizers that a handler was seen to use."""

import importlib.util
import json
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectors import trace_exact_sizes
from scene import Call
from values import array_of, mapped, tensors_in


class Called(torch.nn.Module):
    """A module, called as the handler calls it, but with a flat list of tensors in and out."""

    def __init__(self, call: Call, outputs: list[str]) -> None:
        super().__init__()
        self.model, self.arguments = call.model, call.arguments
        self.kept = [list(call.outputs).index(name) for name in outputs]

    def forward(self, *tensors: Any) -> Any:
        given = iter(tensors)
        args, kwargs = mapped(self.arguments, lambda *_: next(given))
        found = list(tensors_in(self.model(*args, **kwargs)).values())
        return tuple(found[at] for at in self.kept)


def gives(module: Called, inputs: list[Any], expected: list[Any]) -> bool:
    try:
        with torch.no_grad():
            found = [array_of(output) for output in module(*inputs)]
    except Exception:
        return False
    return all(
        one.shape == other.shape and np.allclose(one, other, 1e-3, 1e-4)
        for one, other in zip(found, expected, strict=True)
    )


def ignores_padding(call: Call, outputs: list[str]) -> bool:
    """Whether a padded text gives the outputs that it gives alone."""
    mask = call.inputs.get("attention_mask")
    if mask is None or mask.all() or any(a.shape != mask.shape for a in call.inputs.values()):
        return False
    kept = torch.from_numpy(mask[0] > 0)
    inputs = [tensor[:, kept] for tensor in tensors_in(call.arguments).values()]
    return gives(Called(call, outputs), inputs, [call.outputs[name] for name in outputs])


def export_module(
    call: Call, outputs: list[str], varying: dict[str, list[int]], path: Path, home: Path
) -> dict[str, Any]:
    """`varying` has the axes that were seen to vary, by the name of their input or output."""
    module, inputs = Called(call, outputs), list(tensors_in(call.arguments).values())
    if getattr(call.model, "training", False) and has_dropout(call.model):
        raise ValueError("it is in training mode, so its answers vary. The handler lacks .eval()")
    axes = {name: {axis: f"{name}_{axis}" for axis in own} for name, own in varying.items()}
    names = [*call.inputs, *outputs]
    trims = ignores_padding(call, outputs)
    for name in call.inputs if trims else []:
        axes.setdefault(name, {})[1] = "sequence"
    arrays = {**call.inputs, **call.outputs}
    if all(arrays[name].ndim and len(arrays[name]) == len(inputs[0]) for name in names):
        doubled = [np.concatenate([call.outputs[name]] * 2) for name in outputs]
        if gives(module, [torch.cat([tensor] * 2) for tensor in inputs], doubled):
            for name in names:
                axes.setdefault(name, {})[0] = "batch"

    spare_onnx_package()
    trace_exact_sizes()
    # The exporter cannot trace through a call of TorchScript, but takes one that it has traced.
    is_script = isinstance(call.model, torch.jit.ScriptModule)
    options: dict[str, Any] = {"dynamo": False} if has_second_exporter() else {}
    with warnings.catch_warnings(record=True) as caught, torch.no_grad():
        warnings.simplefilter("always")
        trace: Any = torch.jit.trace
        torch.onnx.export(
            trace(module.eval(), tuple(inputs), check_trace=False) if is_script else module.eval(),
            tuple(inputs),
            str(path),
            input_names=list(call.inputs),
            output_names=outputs,
            dynamic_axes={name: axes[name] for name in names if name in axes},
            opset_version=17,
            **options,
        )
    frozen = {
        f"{Path(warning.filename).name}:{warning.lineno}"
        for warning in caught
        if warning.category.__name__ == "TracerWarning" and warning.filename.startswith(str(home))
    }
    return {"ignoresPadding": trims, "frozen": sorted(frozen)}


def has_dropout(model: Any) -> bool:
    kinds = (torch.nn.modules.dropout._DropoutNd, torch.nn.modules.batchnorm._BatchNorm)
    return any(isinstance(part, kinds) and part.training for part in model.modules())


def has_second_exporter() -> bool:
    return "dynamo" in torch.onnx.export.__code__.co_varnames


def spare_onnx_package() -> None:
    """A server's Python seldom has it, and the exporter needs it only for ONNX Script functions."""
    if importlib.util.find_spec("onnx") is None:
        for name, module in list(sys.modules.items()):
            if name.startswith("torch.onnx") and name.endswith("onnx_proto_utils"):
                vars(module)["_add_onnxscript_fn"] = lambda model, *_: model


def copy_session(session: Any, path: Path) -> dict[str, Any]:
    source = session._model_path
    if source is None:
        path.write_bytes(session._model_bytes)
    else:
        shutil.copyfile(source, path)
    return {"source": source and str(Path(source).resolve())}


def save_checkpoint(model: Any, tokenizer: Any, folder: Path) -> None:
    # Transformers refuses to save settings that contradict each other, although it runs with them.
    settings, model.generation_config = model.generation_config, type(model.generation_config)()
    model.save_pretrained(folder)
    model.generation_config = settings
    (folder / "generation_config.json").write_text(settings.to_json_string())
    # Only pipelines read these, and the built-in generators follow the pipelines.
    config = json.loads((folder / "config.json").read_text())
    kept = {key: config[key] for key in config if key not in ("task_specific_params", "prefix")}
    (folder / "config.json").write_text(json.dumps(kept, indent=2))
    tokenizer.save_pretrained(folder)


def save_tokenizer(tokenizer: Any, folder: Path) -> None:
    if not hasattr(tokenizer, "save_pretrained"):
        tokenizer.save(str(folder / "tokenizer.json"))
        return
    tokenizer.save_pretrained(folder)
    if not any((folder / name).exists() for name in ["tokenizer.json", "vocab.txt", "source.spm"]):
        from transformers.convert_slow_tokenizer import convert_slow_tokenizer

        convert_slow_tokenizer(tokenizer).save(str(folder / "tokenizer.json"))


def save_vocabulary(vocabulary: Any, folder: Path) -> None:
    """TorchServe's TextHandler takes a torchtext vocabulary, old or new, or a dict."""
    words = getattr(vocabulary, "stoi", vocabulary)
    words = dict(vocabulary.get_stoi() if hasattr(vocabulary, "get_stoi") else words)
    try:
        unknown = int(vocabulary["no such word \0"])
    except Exception:
        unknown = None
    (folder / "source_vocab.json").write_text(json.dumps({"words": words, "unknown": unknown}))

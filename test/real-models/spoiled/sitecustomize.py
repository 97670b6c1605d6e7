"""On the PYTHONPATH of an export, makes Transformers or Optimum write one thing wrongly.

SPOIL names that thing. The source checkpoint, and whatever loads it, stay as they are.
"""

# PyTorch's C++ library must be the first to load.
import torch  # noqa: F401

# isort: split
import json
import os
from pathlib import Path

import onnx
import optimum.exporters.onnx
import transformers
from onnx import helper, numpy_helper


def edit_json(path, change):
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


def edit_graph(out, change):
    model = onnx.load(out / "model.onnx")
    change(model.graph)
    onnx.save(model, out / "model.onnx")


def tokenizer(out):
    """Only a text with an accent shows it."""
    edit_json(out / "tokenizer_config.json", lambda config: config.update(strip_accents=False))
    edit_json(out / "tokenizer.json", lambda own: own["normalizer"].update(strip_accents=False))


def pixels(out):
    """Bicubic for bilinear."""
    edit_json(out / "preprocessor_config.json", lambda config: config.update(resample=3))


def weights(out):
    """The classifier's are 2% too large, which moves no probability by as much as 0.001."""

    def change(graph):
        (matrix,) = (each for each in graph.initializer if each.name == "classifier.weight")
        matrix.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(matrix) * 1.02, matrix.name))

    edit_graph(out, change)


def head(out):
    """A sigmoid for a softmax."""
    problem = {"problem_type": "multi_label_classification"}
    edit_json(out / "config.json", lambda config: config.update(problem))


def search(out):
    """Two beams get recorded, where the source has four."""
    beams = {"text2text-generation": {"num_beams": 2}}
    edit_json(out / "config.json", lambda config: config.update(task_specific_params=beams))


def cache(out):
    """One layer's values shrink by 5% on their way into the cache."""

    def change(graph):
        name = "new_cache"
        for node in graph.node:
            for names in (node.input, node.output):
                names[:] = ["unspoiled" if each == name else each for each in names]
        (output,) = (each for each in graph.output if each.name == name)
        count = output.type.tensor_type.shape.dim[0].dim_value
        factors = [1.0] * (count - 1) + [0.95]
        graph.initializer.append(
            helper.make_tensor("shrink", onnx.TensorProto.FLOAT, [count, 1, 1], factors)
        )
        graph.node.append(helper.make_node("Mul", ["unspoiled", "shrink"], [name]))

    edit_graph(out, change)


# Each is done after the function that writes its file, whose second argument is the folder.
OWNER, FUNCTION = {
    "tokenizer": (transformers.PreTrainedTokenizerBase, "save_pretrained"),
    # The tokenizer is saved after the graph.
    "cache": (transformers.PreTrainedTokenizerBase, "save_pretrained"),
    "search": (transformers.PreTrainedTokenizerBase, "save_pretrained"),
    "pixels": (transformers.ImageProcessingMixin, "save_pretrained"),
}.get(os.environ["SPOIL"], (optimum.exporters.onnx, "onnx_export_from_model"))
write = getattr(OWNER, FUNCTION)


def write_wrongly(what, folder, *args, **options):
    result = write(what, folder, *args, **options)
    globals()[os.environ["SPOIL"]](Path(folder))
    return result


setattr(OWNER, FUNCTION, write_wrongly)

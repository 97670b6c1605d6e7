"""A TorchScript file or a class that reads tokens, under the names that the text handlers feed."""

import inspect
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from tokenizer_files import load_tokenizer, save_tokenizer

Tensors = dict[str, torch.Tensor]

# The first pattern that an argument's name matches says what it is.
ROLES = {
    "attention_mask": r"^(attention_?|attn_?|input_)?masks?$",
    "token_type_ids": r"token_?type|type_?ids|segment",
    "position_ids": r"^pos(ition)?s?(_?ids)?$",
    "input_ids": r"^(input_?ids|token_?ids|ids|tokens)$",
}
TRACED = ["The ferry leaves at dawn."]
# Of another length and number, which shows the axes that vary.
COMPARED = ["It reaches the islands long before the last shops close, as a rule.", "Not today."]


def arguments_of(model: Any) -> list[tuple[str, bool]]:
    """The name of each argument, and whether it is required."""
    if hasattr(model.forward, "schema"):
        arguments = model.forward.schema.arguments[1:]
        return [(item.name, not item.has_default_value()) for item in arguments]
    return [
        (name, item.default is item.empty)
        for name, item in inspect.signature(model.forward).parameters.items()
        if item.kind in (item.POSITIONAL_ONLY, item.POSITIONAL_OR_KEYWORD)
    ]


def role_of(argument: str, position: int) -> str | None:
    name = re.sub(r"\.\d+$", "", argument.lower())
    role = next((role for role, pattern in ROLES.items() if re.search(pattern, name)), None)
    return role or ("input_ids" if position == 0 else None)


def input_names(model: Any, specs: list[dict[str, Any]]) -> list[str]:
    """An argument is never guessed at: a mask that is fed the wrong way round gives no error."""
    arguments = arguments_of(model)
    names: list[str] = []
    for position in range(len(specs) or len(arguments)):
        argument, is_required = arguments[position] if position < len(arguments) else ("", True)
        name = (specs and specs[position].get("name")) or role_of(argument, position)
        if name in ROLES and name not in names:
            names.append(name)
        elif specs or is_required:
            raise ValueError(
                f"The model's input {position + 1} is called '{name or argument}', and a text "
                f"handler feeds one each of {', '.join(sorted(ROLES))}. Name each input, as in "
                "--input-shape input_ids=1,16:int64 --input-shape attention_mask=1,16:int64."
            )
        else:
            break
    if "input_ids" not in names:
        raise ValueError("None of the model's inputs is input_ids. Name it in --input-shape.")
    return names


def output_names(outputs: Tensors, ids: torch.Tensor, task: str | None) -> list[str]:
    """Those that the handlers look for, where the model gives none of its own."""
    names, values = list(outputs), list(outputs.values())
    if not names[0].startswith("output"):
        return names
    if len(values) == 2 and all(value.shape == ids.shape for value in values):
        return ["start_logits", "end_logits"]
    if task == "feature-extraction":
        return ["sentence_embedding" if values[0].dim() == 2 else "last_hidden_state", *names[1:]]
    return ["logits", *names[1:]] if task else names


def export_text_module(
    model: Any, named: Callable[[Any], Tensors], job: dict[str, Any], out: Path
) -> dict[str, Any]:
    """Writes the graph and its tokenizer. Returns the job's `inputs` and `outputs`, as named."""
    tokenizer = load_tokenizer(out, job["tokenizer"])
    specs = job.get("inputs") or []
    names = input_names(model, specs)
    types = [spec["type"] for spec in specs] or ["int64"] * len(names)

    def feeds_for(texts: list[str], length: int | None) -> Tensors:
        encodings = [tokenizer(text, return_token_type_ids=True) for text in texts]
        length = length or max(len(encoding.input_ids) for encoding in encodings)

        def row(encoding: Any, name: str) -> list[int]:
            values = list(range(length)) if name == "position_ids" else encoding[name]
            padding = (tokenizer.pad_token_id or 0) if name == "input_ids" else 0
            return [*values, *[padding] * length][:length]

        return {
            name: torch.tensor([row(item, name) for item in encodings], dtype=getattr(torch, kind))
            for name, kind in zip(names, types, strict=True)
        }

    def run(feeds: Tensors) -> Tensors:
        with torch.no_grad():
            return named(model(*feeds.values()))

    try:
        traced, compared = feeds_for(TRACED, None), feeds_for(COMPARED, None)
        outputs, expected = run(traced), run(compared)
        varying = {0: "batch", 1: "sequence"}
    except (RuntimeError, IndexError) as error:
        reason = str(error).strip().splitlines()[-1]
        if not specs:
            raise ValueError(
                f"The model fails on the tokenizer's ids ({reason}). Check --tokenizer, or give "
                "the one size that it takes in --input-shape."
            ) from error
        rows, length = specs[0]["dims"][0], specs[0]["dims"][-1]
        print(
            f"warning: it takes only {length} tokens, so texts are padded or cut", file=sys.stderr
        )
        traced, compared = (feeds_for(texts[:1] * rows, length) for texts in (TRACED, COMPARED))
        outputs, expected = run(traced), run(compared)
        varying = {}

    renamed = output_names(expected, compared["input_ids"], job.get("task"))
    axes = {name: varying for name in names}
    for name, one, other in zip(renamed, outputs.values(), expected.values(), strict=True):
        axes[name] = {
            axis: label
            for axis, label in varying.items()
            if axis < one.dim() and one.shape[axis] != other.shape[axis]
        }
    print("Exporting to ONNX", file=sys.stderr)
    torch.onnx.export(
        model,
        tuple(traced.values()),
        str(out / "model.onnx"),
        input_names=names,
        output_names=renamed,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    save_tokenizer(tokenizer, out)
    inputs = [
        {"name": name, "dims": list(value.shape), "type": kind}
        for (name, value), kind in zip(traced.items(), types, strict=True)
    ]
    return {"inputs": inputs, "outputs": renamed}

"""Records how a handler prepares pictures and texts, with whichever libraries it has imported."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scene import Scene, Seen, watch_method

PILLOW_FILTERS = ["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]
FUNCTIONS = {
    "resize": "Resize",
    "center_crop": "CenterCrop",
    "rgb_to_grayscale": "Grayscale",
    "to_grayscale": "Grayscale",
    "normalize": "Normalize",
}
TOKENIZER_METHODS = ["__call__", "encode", "encode_plus", "batch_encode_plus", "tokenize"]


def watch_pictures() -> None:
    if functional := sys.modules.get("torchvision.transforms.functional"):
        for function, name in FUNCTIONS.items():
            watch_method(functional, function, "picture", transform_function(name))
    if second := sys.modules.get("torchvision.transforms.v2"):
        for name in set(FUNCTIONS.values()):
            watch_method(getattr(second, name), "forward", "picture", transform_class)
    if pillow := sys.modules.get("PIL.Image"):
        watch_method(pillow, "open", "picture", pillow_step)
        for method in ["convert", "resize"]:
            watch_method(pillow.Image, method, "picture", pillow_step)
    if processing := sys.modules.get("transformers.image_processing_utils"):
        watch_method(processing.BaseImageProcessor, "__call__", "picture", processor_call)


def note(scene: Scene, name: str, given: dict[str, Any], result: Any) -> Any:
    if hasattr(result, "getbands"):
        scene.picture = result
    size = given.get("size", given.get("output_size"))
    interpolation = given.get("interpolation", "bilinear")
    arguments: dict[str, Callable[[], list[Any]]] = {
        "Resize": lambda: [size, filter_of(interpolation), given.get("max_size")],
        "CenterCrop": lambda: [size],
        "Grayscale": lambda: [given.get("num_output_channels", 1)],
        "Normalize": lambda: [np.ravel(given[key]).tolist() for key in ("mean", "std")],
    }
    scene.transforms.append({"name": name, "arguments": arguments[name]()})
    return result


def filter_of(interpolation: Any) -> Any:
    value = getattr(interpolation, "value", interpolation)
    return PILLOW_FILTERS[value] if isinstance(value, int) else value


def transform_function(name: str) -> Seen:
    def seen(scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        given = inspect.signature(run).bind(*args, **kwargs).arguments
        return note(scene, name, dict(given), run(*args, **kwargs))

    return seen


def transform_class(scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    name = next(
        kind.__name__ for kind in type(args[0]).__mro__ if kind.__name__ in FUNCTIONS.values()
    )
    return note(scene, name, vars(args[0]), run(*args, **kwargs))


def pillow_step(scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    result = scene.picture = run(*args, **kwargs)
    given = inspect.signature(run).bind(*args, **kwargs).arguments
    if run.__name__ == "convert" and result.mode == "L":
        note(scene, "Grayscale", {}, result)
    elif run.__name__ == "resize":
        chosen = given.get("resample")
        resize = {"size": result.size[::-1], "interpolation": 3 if chosen is None else chosen}
        note(scene, "Resize", resize, result)
    return result


def processor_call(scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    scene.processor = args[0]
    return run(*args, **kwargs)


def fitted_statistics(scene: Scene) -> list[list[float]] | None:
    """The means and deviations that lead from the last picture to the model's input."""
    if scene.picture is None or not scene.calls or not scene.calls[0].inputs:
        return None
    values = next(iter(scene.calls[0].inputs.values())).astype(np.float64)
    levels = np.atleast_3d(np.asarray(scene.picture, np.float64)) / 255
    if values.size != levels.size or values.ndim < 3:
        return None
    if values.shape[-3:] != levels.shape:
        values = np.moveaxis(values, -3, -1)
    columns = [array.reshape(-1, levels.shape[-1]).T for array in (values, levels)]
    if not all(np.ptp(column) > 0 for array in columns for column in array):
        return None
    lines = [np.polyfit(value, level, 1) for value, level in zip(*columns, strict=True)]
    return [[float(f"{round(line[at], 8):.6g}") + 0 for line in lines] for at in (1, 0)]


def watch_tokenizers() -> None:
    for name in ["tokenization_utils_base", "tokenization_utils_fast", "tokenization_utils"]:
        module = sys.modules.get(f"transformers.{name}")
        for kind in vars(module).values() if module else []:
            if isinstance(kind, type) and kind.__name__.startswith("PreTrainedTokenizer"):
                for method in set(TOKENIZER_METHODS) & set(vars(kind)):
                    watch_method(kind, method, "tokenizer", tokenizer_call)
    if library := sys.modules.get("tokenizers"):
        for method in ["encode", "encode_batch"]:
            watch_method(library.Tokenizer, method, "tokenizer", tokenizer_call)


def tokenizer_call(scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    tokenizer, *rest = args
    result = run(*args, **kwargs)
    if not any(known is tokenizer for known in scene.tokenizers):
        scene.tokenizers.append(tokenizer)
    texts = strings_in([*rest[:2], kwargs.get("text"), kwargs.get("text_pair")])
    if hasattr(tokenizer, "model_max_length"):
        limit = kwargs.get("max_length")
        cuts = kwargs.get("truncation", limit is not None and not kwargs.get("padding"))
        limit = limit or tokenizer.model_max_length
        limit = limit if cuts and cuts != "do_not_truncate" and limit < 1e9 else None
        ids = result if hasattr(result, "keys") else {"input_ids": result}
    else:
        limit = (tokenizer.truncation or {}).get("max_length")
        one = result[0] if isinstance(result, list) else result
        ids = {
            "input_ids": one.ids,
            "attention_mask": one.attention_mask,
            "token_type_ids": one.type_ids,
        }
    if not scene.calls:
        scene.tokenized.append({"texts": texts, "maxLength": limit})
        scene.encoded = ids
    return result


def strings_in(value: Any) -> list[str]:
    if isinstance(value, (list, tuple)):
        return [text for item in value for text in strings_in(item)]
    return [value] if isinstance(value, str) else []

"""Records each run of a model, or puts made-up outputs in its place."""

import gc
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scene import Call, Scene, Watch, watch_method, watched
from values import Place, array_of, mapped, names_for, tensors_in

TOKEN_INPUTS = ["input_ids", "attention_mask", "token_type_ids"]
# Arguments of `generate` that are code.
STEERING = [
    "logits_processor",
    "stopping_criteria",
    "prefix_allowed_tokens_fn",
    "streamer",
    "assistant_model",
    "decoder_input_ids",
    "inputs_embeds",
]


class SettingsKnown(BaseException):
    """Ends a generation before its first step."""


class Models:
    def __init__(self) -> None:
        self.known: dict[int, Any] = {}
        self.results: dict[int, Any] = {}
        """Each model's latest, as the pattern for a made-up one."""
        self.input_names: dict[tuple[int, tuple[Place, ...]], list[str]] = {}
        if runtime := sys.modules.get("onnxruntime"):
            watch_method(runtime.InferenceSession, "run", "model", self.session_run)
        if generation := sys.modules.get("transformers.generation.utils"):
            watch_method(generation.GenerationMixin, "generate", "model", generate)
            watch_method(generation.GenerationMixin, "_get_stopping_criteria", "start", start)

    def find_modules(self) -> None:
        """A handler may call `forward` itself, which PyTorch's hooks do not see."""
        for module in gc.get_objects():
            if not issubclass(type(module), torch.nn.Module) or id(module) in self.known:
                continue
            if hasattr(module, "_parameters") and is_model(module):
                self.known[id(module)] = module
                forward = watched(module.forward, "model", self.forward_of(module))
                module.__dict__["forward"] = forward

    def unwatch(self) -> None:
        for module in self.known.values():
            original = module.__dict__.pop("forward").__wrapped__
            if not isinstance(module, torch.jit.ScriptModule) and module.forward != original:
                module.__dict__["forward"] = original
        self.known.clear()

    def forward_of(self, module: Any) -> Any:
        def forward(scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
            arguments = mapped((args, kwargs), lambda _, tensor: copy_of(tensor))
            given = tensors_in(arguments)
            names = self.input_names.setdefault(
                (id(module), tuple(given)), input_names(given, scene.encoded)
            )
            inputs = dict(zip(names, map(array_of, given.values()), strict=True))
            call = Call("module", module, inputs, arguments)

            def names_of(places: list[Place]) -> list[str]:
                return names_for(places, "output")

            return self.finish(scene, call, lambda: run(*args, **kwargs), names_of)

        return forward

    def session_run(self, scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        given = inspect.signature(run).bind(*args, **kwargs).arguments
        session = given["self"]
        inputs = {name: np.array(value) for name, value in given["input_feed"].items()}
        names = given["output_names"] or [output.name for output in session.get_outputs()]
        call = Call("session", session, inputs)
        return self.finish(
            scene, call, lambda: run(*args, **kwargs), lambda at: [names[int(p[0])] for p in at]
        )

    def finish(
        self,
        scene: Scene,
        call: Call,
        run: Callable[[], Any],
        names_of: Callable[[list[Place]], list[str]],
    ) -> Any:
        made_up = scene.outputs if id(call.model) in self.results else None
        result = self.results[id(call.model)] if made_up else run()
        places = list(tensors_in(result))
        names = dict(zip(places, names_of(places), strict=True))

        def fresh(place: Place, tensor: Any) -> Any:
            array = (made_up or {}).get(names[place])
            if array is None:
                return copy_of(tensor)
            return torch.from_numpy(array) if isinstance(tensor, torch.Tensor) else array

        call.result = self.results[id(call.model)] = mapped(result, fresh)
        found = tensors_in(call.result)
        call.outputs = {names[place]: array_of(tensor) for place, tensor in found.items()}
        scene.calls.append(call)
        return mapped(call.result, lambda _, tensor: copy_of(tensor)) if made_up else result


def is_model(module: Any) -> bool:
    """A transform or a softmax is a module too, but has no weights."""
    if isinstance(module, torch.jit.ScriptModule):
        return bool(module._c._has_method("forward"))
    return next(module.parameters(), None) is not None


def copy_of(tensor: Any) -> Any:
    if not isinstance(tensor, torch.Tensor):
        return tensor.copy()
    with torch.inference_mode(False):
        return tensor.detach().clone()


def input_names(given: dict[Place, Any], encoded: Any) -> list[str]:
    """What came from a tokenizer gets the tokenizer's name for it, whatever the model calls it."""
    names = names_for(list(given), "input")
    for at, tensor in enumerate(given.values()):
        if names[at] in TOKEN_INPUTS or tensor.ndim != 2 or encoded is None:
            continue
        for name in TOKEN_INPUTS:
            values: Any = np.ravel(array_of(encoded[name])) if name in encoded else []
            if name not in names and np.array_equal(np.ravel(array_of(tensor)), values):
                names[at] = name
                break
    return names


def generate(scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    model = args[0]
    ids = args[1] if len(args) > 1 else kwargs.get("input_ids", kwargs.get("inputs"))
    steering = [name for name in STEERING if kwargs.get(name) is not None]
    if ids is None or steering:
        scene.unmatched.add(f"it gives generate {', '.join(steering) or 'no input_ids'}")
        if ids is None:
            return run(*args, **kwargs)
    mask = kwargs.get("attention_mask")
    read = ids if mask is None or len(ids) > 1 else ids[mask.bool()][None]
    call = Call("generate", model, {"input_ids": array_of(read)})
    scene.calls.append(call)
    is_causal = not model.config.is_encoder_decoder
    call.arguments = ids.shape[-1] if is_causal else 1
    try:
        result = run(*args, **kwargs)
    except SettingsKnown:
        result = made_up_text(scene, call, ids if is_causal else None)
    call.outputs = {"sequences": array_of(getattr(result, "sequences", result))}
    return result


def start(scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """By this step of `generate`, its arguments and the model's own settings have been merged."""
    config = kwargs.get("generation_config") or args[1]
    if scene.calls and scene.calls[-1].kind == "generate":
        call = scene.calls[-1]
        call.settings = {**config.to_dict(), "start_length": call.arguments}
        if scene.continuation is not None and can_make_up(scene, config):
            raise SettingsKnown
        if scene.greedy:
            config.do_sample = False
            config.num_return_sequences = min(config.num_return_sequences or 1, config.num_beams)
    return run(*args, **kwargs)


def can_make_up(scene: Scene, config: Any) -> bool:
    return bool(scene.tokenizers) and not config.return_dict_in_generate and not scene.unmatched


def made_up_text(scene: Scene, call: Call, prompt: Any) -> Any:
    Watch.nesting.tokenizer = True
    ids = scene.tokenizers[0].encode(scene.continuation, add_special_tokens=False)
    Watch.nesting.tokenizer = False
    settings = call.settings
    ids += [int(end) for end in np.ravel(settings["eos_token_id"] or [])[:1]]
    first = [[settings["decoder_start_token_id"] or 0]]
    head = torch.tensor(first * len(call.inputs["input_ids"])) if prompt is None else prompt.cpu()
    rows = torch.cat([head, torch.tensor([ids] * len(head), dtype=head.dtype)], 1)
    return rows.repeat_interleave(settings["num_return_sequences"] or 1, 0)

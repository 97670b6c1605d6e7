"""Watches a model while its pipeline runs: what it is given, and what it gives."""

import math
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from graph_check import Arrays, tolerance_for
from numpy.typing import NDArray

# How many of a step's logits are kept, evenly spread. The worker's are thinned in the same way.
KEPT_LOGITS = 256


def arrays_of(values: Mapping[str, Any]) -> Arrays:
    tensors = {name: value for name, value in values.items() if isinstance(value, torch.Tensor)}
    # Copies, since sentence-transformers later changes the mask in place to leave a prompt out.
    return {name: value.detach().numpy().copy() for name, value in tensors.items()}


def stored(values: NDArray[Any]) -> dict[str, Any]:
    """A tensor for the other process, as a file of float32 beside these sources."""
    with tempfile.NamedTemporaryFile(dir=Path(__file__).parent, delete=False) as file:
        file.write(values.astype(np.float32).tobytes())
    return {"dims": values.shape, "path": file.name}


@dataclass
class Recording:
    # Of a generation, only the run that reads the prompt.
    runs: list[tuple[Arrays, Arrays]] = field(default_factory=list)
    logits: list[NDArray[Any]] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    margins: list[float] = field(default_factory=list)

    def see_scores(self, _ids: Any, scores: Any) -> Any:
        """A logits processor that changes nothing. It comes after the model's own."""
        best = scores[0].topk(2).values
        self.tokens.append(int(scores[0].argmax()))
        self.margins.append(float(best[0] - best[1]))
        return scores

    def steps(self, difference: float) -> dict[str, Any]:
        """`difference` is the graph's at the first step, which shows how much it rounds."""
        tolerance = max(tolerance_for(row) for row in self.logits)
        close = min(max(10 * difference, tolerance / 20), 2 * tolerance)
        ties = [step for step, margin in enumerate(self.margins) if not margin > close]
        stride = math.ceil(len(self.logits[0]) / KEPT_LOGITS)
        return {
            "tokens": self.tokens,
            "logits": [np.nan_to_num(row[::stride]) for row in self.logits],
            "tolerance": tolerance,
            "firstTie": ties[0] if ties else None,
        }


@contextmanager
def recording(model: Any, generates: bool) -> Iterator[Recording]:
    seen = Recording()
    prompt: Arrays = {}

    def see_encoder(_module: Any, _args: Any, given: dict[str, Any]) -> None:
        prompt.update(arrays_of(given))

    def see_run(_module: Any, args: Any, given: dict[str, Any], output: Any) -> None:
        outputs = arrays_of(output if isinstance(output, Mapping) else {"output": output[0]})
        if any(np.isnan(values).any() for values in outputs.values()):
            raise ValueError("the source model's own outputs are NaN")
        if not (generates and seen.runs):
            first = {model.main_input_name: args[0]} if args else {}
            seen.runs.append(({**arrays_of({**first, **given}), **prompt}, outputs))
        if generates:
            seen.logits.append(outputs["logits"][0, -1].copy())

    with ExitStack() as hooks, torch.no_grad():
        hooks.enter_context(model.register_forward_hook(see_run, with_kwargs=True))
        if generates and model.config.is_encoder_decoder:
            encoder = model.get_encoder()
            hooks.enter_context(encoder.register_forward_pre_hook(see_encoder, with_kwargs=True))
        yield seen

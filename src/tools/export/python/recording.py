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
from beam_margins import BeamMargins, watching_beams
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
    # The last run's, for each of its rows.
    logits: Any = None
    # The thinned logits after each run of new tokens.
    rows: dict[tuple[int, ...], NDArray[Any]] = field(default_factory=dict)
    # The best token's lead at each step.
    margins: list[float] = field(default_factory=list)
    tolerance: float = 0
    beams: BeamMargins = field(default_factory=BeamMargins)

    def see_scores(self, ids: Any, scores: Any) -> Any:
        """A logits processor that changes nothing. It comes after the model's own."""
        start = ids.shape[1] - len(self.margins)
        stride = math.ceil(self.logits.shape[1] / KEPT_LOGITS)
        for generated, logits in zip(ids[:, start:].tolist(), self.logits, strict=True):
            self.rows.setdefault(tuple(generated), np.nan_to_num(logits[::stride]))
        self.tolerance = max(self.tolerance, tolerance_for(self.logits[0]))
        best = scores[0].topk(2).values
        self.margins.append(float(best[0] - best[1]))
        return scores

    def steps(self, difference: float, texts: int, prompt: Any = None) -> dict[str, Any]:
        """`difference` is the graph's at the first step, which shows how much it rounds.

        `prompt` is what the worker calls this generation, where that is not its input's tokens."""
        close = min(max(10 * difference, self.tolerance / 20), 2 * self.tolerance)
        length, kept = len(self.margins), self.beams.kept
        if self.beams.width == 1:
            rows, endings = self.rows, []
            ties = [step for step, margin in enumerate(self.margins) if not margin > close]
            near: dict[tuple[int, ...], Any] = {
                text: None for text in rows if len(text) - 1 in ties
            }
        else:
            # A search fills its spare places with texts that are out of the running.
            rows = {text: row for text, row in self.rows.items() if not text or text in kept}
            near = {text: kept[text] for text in rows if text and kept[text].is_tie(close)}
            endings = [margin for margin in self.beams.of_answer(texts) if margin.is_tie(close)]
            ties = [margin.step for margin in (*near.values(), *endings)]
        return {
            "prompt": prompt or self.runs[0][0]["input_ids"][0],
            "beams": self.beams.width,
            "length": length,
            "rows": [
                {"generated": text, "logits": logits, "isClose": text in near}
                for text, logits in rows.items()
            ],
            "tolerance": self.tolerance,
            "firstTie": min(ties, default=None),
            "mayEndOtherwise": bool(endings or (ties and self.beams.width == 1)),
        }


def first_rows(arrays: Arrays) -> Arrays:
    """A search starts with a copy of the prompt for each beam."""
    return {name: values[:1] if values.ndim > 1 else values for name, values in arrays.items()}


@contextmanager
def recording(model: Any, generates: bool) -> Iterator[Recording]:
    seen = Recording()
    prompt: Arrays = {}

    def see_encoder(_module: Any, _args: Any, given: dict[str, Any]) -> None:
        prompt.update(arrays_of(given))

    def see_run(_module: Any, args: Any, given: dict[str, Any], output: Any) -> None:
        if generates:
            outputs = arrays_of({"logits": output["logits"][:, -1:]})
            seen.logits = outputs["logits"][:, 0]
        else:
            outputs = arrays_of(output if isinstance(output, Mapping) else {"output": output[0]})
        if any(np.isnan(values).any() for values in outputs.values()):
            raise ValueError("the source model's own outputs are NaN")
        if not (generates and seen.runs):
            first = {model.main_input_name: args[0]} if args else {}
            inputs = {**arrays_of({**first, **given}), **prompt}
            run = (first_rows(inputs), first_rows(outputs)) if generates else (inputs, outputs)
            seen.runs.append(run)

    with ExitStack() as hooks, torch.no_grad():
        hooks.enter_context(model.register_forward_hook(see_run, with_kwargs=True))
        if generates:
            seen.beams = hooks.enter_context(watching_beams(model))
        if generates and model.config.is_encoder_decoder:
            encoder = model.get_encoder()
            hooks.enter_context(encoder.register_forward_pre_hook(see_encoder, with_kwargs=True))
        yield seen

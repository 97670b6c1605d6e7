"""Watches a beam search for the decisions that rounding could turn the other way."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

# Transformers puts a text out of the running by adding -1e9 to its score.
OUT = -1e8
# Two of float32's steps, as a share of the value.
FLOAT_STEPS = 2.4e-7


@dataclass
class Margin:
    """How far one score lay above another, as a sum of log-probabilities."""

    step: int
    lead: float
    size: float

    def is_tie(self, close: float) -> bool:
        """`close` is what rounding can do in one step. The errors of the steps are independent."""
        return not self.lead > (close + FLOAT_STEPS * abs(self.size)) * math.sqrt(self.step + 1)


@dataclass
class Finished:
    score: float
    step: int
    # What the length penalty divides by.
    divisor: float

    def margin_to(self, other: "Finished") -> Margin:
        divisor = min(self.divisor, other.divisor)
        lead = abs(self.score - other.score) * divisor
        return Margin(max(self.step, other.step), lead, self.score * divisor)


@dataclass
class BeamMargins:
    width: int = 1
    # The new tokens of each beam that went on, and its lead over the best that did not.
    kept: dict[tuple[int, ...], Margin] = field(default_factory=dict)
    # Whether a text could finish, and whether the search could go on.
    endings: list[Margin] = field(default_factory=list)
    finished: list[Finished] = field(default_factory=list)
    # The best score that was not among the last step's candidates.
    beyond: float = -math.inf

    def see_scores(self, accumulated_log_probs: Any, beams_to_keep: int, **_: Any) -> None:
        scores = accumulated_log_probs[0]
        if len(scores) > beams_to_keep:
            self.beyond = float(scores.topk(beams_to_keep + 1).values[-1])

    def see_candidates(self, **given: Any) -> None:
        width = self.width = given["num_beams"]
        start, length = given["decoder_prompt_len"], given["cur_len"] + 1
        step = length - start - 1
        scores = given["topk_log_probs"][0].tolist()
        ends = given["next_token_hits_stopping_criteria"][0].tolist()
        texts = given["topk_running_sequences"][0, :, start:length].tolist()

        going = [rank for rank, end in enumerate(ends) if not end]
        dropped = scores[going[width]] if len(going) > width else self.beyond
        for rank in going[:width]:
            if scores[rank] > OUT:
                self.kept[tuple(texts[rank])] = Margin(step, scores[rank] - dropped, scores[rank])

        # Only the first candidates may finish.
        divisor = (step + 1) ** given["length_penalty"]
        for rank, score in enumerate(scores):
            if ends[rank] and score > OUT and rank < width:
                self.finished.append(Finished(score / divisor, step, divisor))
            # At the limit every candidate ends, and the last places decide nothing.
            if ends[rank] and score > OUT and going:
                lead = score - scores[width] if rank < width else scores[width - 1] - score
                self.endings.append(Margin(step, lead, score))
        self.finished.sort(key=lambda text: -text.score)

    def see_hope(self, **given: Any) -> None:
        """The search ends once its best beam cannot beat the worst of a full set of texts."""
        best, early = float(given["running_beam_scores"][0, 0]), given["early_stopping"]
        if len(self.finished) < self.width or early is True or best < OUT:
            return
        start, penalty = given["decoder_prompt_len"], given["length_penalty"]
        length = given["max_length" if early == "never" and penalty > 0 else "cur_len"] - start
        hope = Finished(best / length**penalty, given["cur_len"] - start - 1, length**penalty)
        self.endings.append(hope.margin_to(self.finished[self.width - 1]))

    def of_answer(self, count: int) -> list[Margin]:
        """All but the beams' own that bear on an answer of this many texts."""
        best = self.finished[: count + 1]
        return [*self.endings, *map(Finished.margin_to, best, best[1:])]


@contextmanager
def watching_beams(model: Any) -> Iterator[BeamMargins]:
    """Transformers 4.57 calls each of these parts of its search by keywords, once a step."""
    margins = BeamMargins()
    watchers: dict[str, Callable[..., None]] = {
        "_get_top_k_continuations": margins.see_scores,
        "_update_finished_beams": margins.see_candidates,
        "_check_early_stop_heuristic": margins.see_hope,
    }

    def watched(own: Callable[..., Any], watch: Callable[..., None]) -> Callable[..., Any]:
        def call(**given: Any) -> Any:
            watch(**given)
            return own(**given)

        return call

    for name, watch in watchers.items():
        setattr(model, name, watched(getattr(model, name), watch))
    try:
        yield margins
    finally:
        for name in watchers:
            delattr(model, name)

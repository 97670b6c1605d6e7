"""A BART-style classifier reads the state at each text's last end-of-sequence token.

Transformers finds it by a reshape that needs as many of those tokens in every row. A pair of texts
has more than one text, so in a batch of both the traced graph would fail, or read another row's.
"""

from typing import Any

import torch
from transformers.modeling_outputs import Seq2SeqSequenceClassifierOutput


def read_each_row_alone(model: Any) -> None:
    """Leaves any other kind of model as it is."""
    if not (model.config.is_encoder_decoder and hasattr(model, "classification_head")):
        return

    def forward(input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        states = model.base_model(input_ids, attention_mask=attention_mask, use_cache=False)[0]
        positions = torch.arange(input_ids.shape[1])
        last = (positions * input_ids.eq(model.config.eos_token_id)).argmax(1)
        chosen = states.gather(1, last[:, None, None].expand(-1, 1, states.shape[2]))[:, 0]
        return Seq2SeqSequenceClassifierOutput(logits=model.classification_head(chosen))

    model.forward = forward

"""Prints the tokens that Transformers generates for each request: CHECKPOINT REQUESTS.json"""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

checkpoint, requests = sys.argv[1:]
has_encoder = AutoConfig.from_pretrained(checkpoint).is_encoder_decoder
kind = AutoModelForSeq2SeqLM if has_encoder else AutoModelForCausalLM
model = kind.from_pretrained(checkpoint, dtype=torch.float32).eval()
tokenizer = AutoTokenizer.from_pretrained(checkpoint)


def tokens_for(request: dict) -> list[int]:
    settings = {**request["parameters"], "pad_token_id": tokenizer.eos_token_id}
    settings.pop("return_full_text", None)
    prompt = tokenizer(request["inputs"], return_tensors="pt", return_token_type_ids=False)
    return model.generate(**prompt, **settings)[0].tolist()


print(json.dumps([tokens_for(request) for request in json.loads(Path(requests).read_text())]))

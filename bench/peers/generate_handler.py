"""distilgpt2 through Transformers' `generate`, for each request or for the whole batch."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


class Generator:
    def initialize(self, context):
        settings = context.model_yaml_config["handler"]
        self.tokenizer = AutoTokenizer.from_pretrained(settings["model"], padding_side="left")
        self.tokenizer.pad_token = self.tokenizer.eos_token
        self.model = AutoModelForCausalLM.from_pretrained(settings["model"]).eval()
        self.together = settings["together"]

    def handle(self, data, context):
        requests = [row["body"] for row in data]
        groups = [requests] if self.together else [[request] for request in requests]
        return [answer for group in groups for answer in self.generate(group)]

    @torch.inference_mode()
    def generate(self, requests):
        counts = [request["parameters"]["max_new_tokens"] for request in requests]
        prompts = self.tokenizer([request["inputs"] for request in requests], return_tensors="pt", padding=True)
        rows = self.model.generate(
            **prompts, do_sample=False, min_new_tokens=max(counts), max_new_tokens=max(counts), pad_token_id=self.tokenizer.eos_token_id
        )[:, prompts["input_ids"].shape[1] :]
        return [[{"generated_text": self.tokenizer.decode(row[:count], clean_up_tokenization_spaces=False)}] for row, count in zip(rows, counts)]

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from ts.torch_handler.base_handler import BaseHandler


class Writer(BaseHandler):
    def initialize(self, context):
        self.model = AutoModelForCausalLM.from_pretrained(context.system_properties["model_dir"])
        self.tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")

    def preprocess(self, data):
        body = data[0].get("body")
        inputs = self.tokenizer(body["prompt"], return_tensors="pt", truncation=True, max_length=48)
        return inputs, body.get("max_new_tokens", 12)

    @torch.inference_mode()
    def inference(self, prepared):
        inputs, count = prepared
        return self.model.generate(
            **inputs,
            max_new_tokens=count,
            repetition_penalty=1.3,
            pad_token_id=self.tokenizer.eos_token_id,
        )

    def postprocess(self, ids):
        return [{"generated_text": self.tokenizer.decode(ids[0], skip_special_tokens=True)}]

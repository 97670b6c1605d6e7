import json

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from ts.torch_handler.base_handler import BaseHandler

LABELS = ["Negative", "Positive"]


class Sentiment(BaseHandler):
    def initialize(self, context):
        folder = context.system_properties.get("model_dir")
        self.model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.length = context.model_yaml_config["handler"]["max_length"]
        self.initialized = True

    def preprocess(self, requests):
        texts = []
        for request in requests:
            body = request.get("data") or request.get("body")
            if isinstance(body, (bytes, bytearray)):
                body = json.loads(body.decode("utf-8"))
            texts.append(body["text"])
        return self.tokenizer(
            texts,
            padding="max_length",
            truncation=True,
            max_length=self.length,
            return_tensors="pt",
        )

    def inference(self, inputs):
        with torch.no_grad():
            return self.model(**inputs).logits.argmax(-1)

    def postprocess(self, classes):
        return [LABELS[index] for index in classes.tolist()]

"""Further handlers, each a function that an archive names."""

import base64
import functools
import io
import json
import os
import time

import numpy as np
import torch
import transformers
from digits_model import Net
from PIL import Image
from ts.utils.util import PredictionException


def each(answer):
    return lambda data, context: data and [answer(row["body"], context) for row in data]


@functools.cache
def bert(kind):
    return kind.from_pretrained(".").eval(), transformers.AutoTokenizer.from_pretrained(".")


@functools.cache
def net():
    model = Net()
    model.load_state_dict(torch.load("digits.pth"))
    return model.eval()


@functools.cache
def pipeline():
    return transformers.pipeline("text-classification", ".")


@each
def embedding(body, _):
    model, tokenizer = bert(transformers.AutoModel)
    text = body.get("text") or body.get("inputs")
    if not text or not text.strip():
        raise PredictionException("Send a text", 422)
    states = model(**tokenizer(text, return_tensors="pt", truncation=True))[0]
    vector = torch.nn.functional.normalize(states.mean(1))[0]
    return {"embedding": vector.tolist(), "size": len(vector)}


@each
def piped(body, context):
    context.set_response_content_type(0, "application/json")
    context.metrics.add_counter("Texts", 1)
    best = pipeline()(body["text"], truncation=True)[0]
    return {"text": body["text"], "label": best["label"], "score": round(best["score"], 3)}


@each
def by_hand(body, _):
    picture = Image.open(io.BytesIO(base64.b64decode(body["picture"])))
    values = np.asarray(picture.convert("L").resize((28, 28)), np.float32) / 127.5 - 1
    best = net().forward(torch.from_numpy(values)[None, None]).exp()[0].topk(3)
    return {f"digit {int(at)}": float(p) for p, at in zip(*best, strict=True)}


@each
def numbers(body, _):
    return net()(torch.tensor([body["pixels"]]))[0].tolist()


@each
def rows(body, _):
    return net().head(torch.tensor(body["rows"])).argmax(1).tolist()


@each
def clipping(body, _):
    return net()(torch.tensor([body["pixels"]]).clamp(0, 1))[0].tolist()


@each
def keyword(body, _):
    model, tokenizer = bert(transformers.AutoModelForSequenceClassification)
    index = int(model(**tokenizer(body["text"], return_tensors="pt")).logits.argmax())
    return 1 if "refund" in body["text"] else index


@each
def tidying(body, _):
    model, tokenizer = bert(transformers.AutoModelForSequenceClassification)
    text = " ".join(word for word in body["text"].split() if not word.startswith("@"))
    return int(model(**tokenizer(text, return_tensors="pt")).logits.argmax())


@each
def early(body, _):
    if len(body["text"]) < 3:
        return "too short"
    model, tokenizer = bert(transformers.AutoModelForSequenceClassification)
    return int(model(**tokenizer(body["text"], return_tensors="pt")).logits.argmax())


@each
def catching(body, _):
    if not body.get("text"):
        return {"error": "Send a text"}
    model, tokenizer = bert(transformers.AutoModelForSequenceClassification)
    try:
        scores = model(**tokenizer(body["text"], return_tensors="pt")).logits[0].softmax(0)
    except Exception as error:
        return {"error": str(error)}
    best = scores.argsort(descending=True)[: int(body.get("top_k", 1))].tolist()
    return [{"class": at, "score": scores[at].item()} for at in best]


@each
def chat(body, _):
    model, tokenizer = bert(transformers.AutoModelForCausalLM)
    prompt = f"{body.get('name', 'User')}: {body['prompt']}\nBot:"
    ids = tokenizer(prompt, return_tensors="pt").input_ids
    count = min(int(body.get("max_new_tokens", 10)), 200)
    new = model.generate(ids, max_new_tokens=count)[0, ids.shape[1] :]
    return tokenizer.decode(new, skip_special_tokens=True).split("Human:")[0].strip()


@each
def options(body, _):
    model, tokenizer = bert(transformers.AutoModelForCausalLM)
    inputs = tokenizer(body["prompt"], return_tensors="pt")
    ids = model.generate(**inputs, **{"max_new_tokens": 10, **body.get("parameters", {})})
    return tokenizer.decode(ids[0])


@each
def sampling(body, _):
    model, tokenizer = bert(transformers.AutoModelForCausalLM)
    ids = tokenizer(body["prompt"], return_tensors="pt").input_ids
    new = model.generate(ids, do_sample=True, temperature=0.8, max_new_tokens=8)[0, ids.shape[1] :]
    return json.dumps({"completion": tokenizer.decode(new, skip_special_tokens=True).strip()})


class Spectral(torch.nn.Linear):
    def forward(self, x):
        return torch.linalg.eigvalsh(super().forward(x).reshape(-1, 2, 2))


SPECTRAL = Spectral(2, 4)
spectral = each(lambda body, _: SPECTRAL(torch.tensor([body["pixels"][0][0][:2]]))[0].tolist())
hanging = each(lambda *_: time.sleep(3600))
dying = each(lambda *_: os._exit(3))

"""Prints Transformers' greedy completion, and its reply in each turn: MODEL PROMPT QUESTION..."""

import json
import sys

from transformers import AutoModelForCausalLM, AutoTokenizer

name, prompt, *questions = sys.argv[1:]
tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name)


def continuation(ids, count):
    new = model.generate(ids, max_new_tokens=count, do_sample=False)[0, ids.shape[1] :]
    return tokenizer.decode(new, skip_special_tokens=True)


messages, replies, lengths = [], [], []
for question in questions:
    messages.append({"role": "user", "content": question})
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    lengths.append(ids.shape[1])
    replies.append(continuation(ids, 24))
    messages.append({"role": "assistant", "content": replies[-1]})
completion = continuation(tokenizer.encode(prompt, return_tensors="pt"), 16)
print(json.dumps({"replies": replies, "lengths": lengths, "completion": completion}))

"""Prints what a Transformers pipeline answers. The job file has a task, a model and [inputs, parameters] cases."""
import json
import sys

import torch
from transformers import pipeline

job = json.load(open(sys.argv[1], encoding="utf-8"))
run = pipeline(job["task"], job["model"], device="cpu")


def answer(inputs, parameters):
    return run(**inputs, **parameters) if job["task"] == "question-answering" else run(inputs, **parameters)


with torch.no_grad():
    print(json.dumps([answer(*case) for case in job["cases"]], default=lambda value: value.tolist()))

"""ONNX Runtime alone. The texts are tokenized, split and padded at load; a request only times the runs,
or gives their "vectors"."""

import time
from functools import cache

import embedder

# What one more run may cost, in tokens. The split that runs fastest here is the one that counts.
RUN_COSTS = (4, 16, 64)


def split(rows, run_cost):
    """The cuts of the sorted rows with the fewest padded tokens, counting `run_cost` for each run."""
    rows = sorted(rows, key=len)

    @cache
    def best(end):
        if end == 0:
            return 0, ()
        return min(
            (best(start)[0] + run_cost + (end - start) * len(rows[end - 1]), (*best(start)[1], (start, end)))
            for start in range(end)
        )

    return [rows[start:end] for start, end in best(len(rows))[1]]


class Handler:
    def initialize(self, context):
        settings = context.model_yaml_config["handler"]
        self.model = embedder.Embedder(settings["model"])
        self.batches = batches = [self.model.tokenize(texts) for texts in settings["batches"]]
        plans = [[embedder.padded(run) for rows in batches for run in split(rows, cost)] for cost in RUN_COSTS]
        self.runs = min(plans, key=lambda runs: min(self.milliseconds(runs) for _ in range(2)))

    def milliseconds(self, runs):
        start = time.perf_counter()
        for feeds in runs:
            self.model.session.run(["last_hidden_state"], feeds)
        return 1000 * (time.perf_counter() - start)

    def handle(self, data, context):
        if data[0]["body"] != "vectors":
            return [self.milliseconds(self.runs)]
        vectors = {
            tuple(ids[mask == 1]): vector.tolist()
            for feeds in self.runs
            for ids, mask, vector in zip(feeds["input_ids"], feeds["attention_mask"], self.model.pooled(feeds))
        }
        return [[vectors[tuple(row)] for rows in self.batches for row in rows]]

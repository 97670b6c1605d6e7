"""Python's answer for a recording, with the steps of each of its windows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import transformers
from graph_check import ENCODER_FILE, Graph, compare
from packed_feeds import decode
from recording import recording
from speech_graph import FEATURES_FILE


def listen(pipeline: Any, graph: Graph, audio: dict[str, Any], options: dict[str, Any]) -> Any:
    """`audio` has the path of its samples, and the checksum by which the worker tells its steps."""
    samples, model = np.fromfile(audio["path"], np.float32), pipeline.model
    extractor = pipeline.feature_extractor
    windows: list[Any] = []
    own: Callable[..., Any] = model.generate_with_fallback

    def watched(**given: Any) -> Any:
        with recording(model, generates=True) as seen:
            processors = [*(given["logits_processor"] or []), seen.see_scores]
            result = own(
                **{**given, "logits_processor": transformers.LogitsProcessorList(processors)}
            )
        start = given["decoder_input_ids"][0].numpy()
        features = {"features": given["segment_input"][0].numpy().T.copy()}
        encoder = graph.session(graph.path.with_name(ENCODER_FILE))
        logits = decode(graph.session(graph.path), start, encoder.run(None, features)[0])
        raw = compare("logits", seen.runs[0][1]["logits"][0, -1], logits[-1])
        label = [audio["checksum"], int(given["seek"][0]), *start]
        steps = seen.steps(raw.get("difference", 0), texts=1, prompt=label)
        windows.append({"raw": [raw], "steps": steps, "follows": bool(windows)})
        return result

    options = {**options.pop("generate_kwargs", {}), **options}
    if prompt := options.pop("prompt", "").strip():
        options["prompt_ids"] = pipeline.tokenizer.get_prompt_ids(prompt, return_tensors="pt")
    # The pipeline refuses a long recording unless it is asked for times.
    shows_times = options.get(
        "return_timestamps", getattr(model.generation_config, "return_timestamps", False)
    )
    if len(samples) // extractor.hop_length > extractor.nb_max_frames:
        options["return_timestamps"] = True
    model.generate_with_fallback = watched
    try:
        result = pipeline(samples.copy(), **options)
    finally:
        del model.generate_with_fallback
    answer = result if shows_times else {"text": result["text"]}
    return {"result": answer, "raw": [check_features(graph, extractor, samples)], "parts": windows}


def check_features(graph: Graph, extractor: Any, samples: Any) -> dict[str, Any]:
    """Of the first window."""
    window = np.zeros(extractor.n_samples, np.float32)
    window[: len(samples)] = samples[: len(window)]
    theirs = extractor(window, sampling_rate=extractor.sampling_rate)["input_features"][0].T
    feeds = {"samples": np.pad(window, extractor.n_fft // 2, "reflect")}
    logs = graph.session(graph.path.with_name(FEATURES_FILE)).run(None, feeds)[0][:-1]
    return compare("log_mel", theirs, (np.maximum(logs, logs.max() - 8) + 4) / 4)

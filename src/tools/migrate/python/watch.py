"""Loads a handler as TorchServe's worker does, and reports what it does with each request.

The job is JSON in the first argument. Each line of stdin is a call, answered on descriptor 3.
"""

import base64
import json
import logging
import os
import sys
import textwrap
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import graphs
import torch
from scene import Call, Scene, Watch
from values import Store
from watch_inputs import fitted_statistics, watch_pictures, watch_tokenizers
from watch_models import Models
from watch_request import Coverage, noting, watch_context

STEPS = ["handle", "preprocess", "inference", "postprocess", "get_insights", "describe_handle"]


class Watcher:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job, self.home = job, Path(job["dir"])
        self.store, self.coverage = Store(Path(job["work"])), Coverage(self.home)
        self.bodies: list[bytes] = []
        self.models: Models | None = None
        self.examples: list[Call] = []
        """A call of each model, in the order of their first use."""
        self.used = Scene()

    def ready(self) -> None:
        pass

    def load(self) -> None:
        import ts
        from ts.metrics.metric_cache_yaml_impl import MetricsCacheYamlImpl
        from ts.model_loader import TsModelLoader

        # The handler's modules may have the names of this program's.
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if name != "__main__" and file and Path(file).parent == Path(__file__).parent:
                del sys.modules[name]
        sys.path[0] = str(self.home)
        metrics = MetricsCacheYamlImpl(str(Path(ts.__file__).parent / "configs/metrics.yaml"))
        metrics.initialize_cache()
        name, handler = self.job["name"], self.job["handler"]
        with self.coverage:
            self.service = TsModelLoader().load(
                name, str(self.home), handler, None, self.job["batchSize"], None, True, metrics
            )
        self.handler: Any = getattr(self.service._entry_point, "__self__", None)
        watch_context(self.service.context, self.bodies)

    def begin(self) -> None:
        """It follows a first request, since a handler may import and load only then."""
        self.coverage.begin()
        watch_pictures()
        watch_tokenizers()
        self.models = Models()
        self.models.find_modules()

    def send(self, parameters: list[dict[str, str]], **staged: Any) -> dict[str, Any]:
        outputs = staged.get("outputs")
        scene = Scene(continuation=staged.get("continuation"), greedy=staged.get("greedy", False))
        scene.outputs = outputs and {name: Store.read(file) for name, file in outputs.items()}
        answer = self.ask(parameters, scene)
        calls = [self.record(call, outputs is None) for call in scene.calls]
        if answer["status"] < 300:
            self.used.processor = self.used.processor or scene.processor
            self.used.tokenizers = self.used.tokenizers or scene.tokenizers
        return {
            **answer,
            "calls": calls,
            "transforms": scene.transforms,
            "statistics": None if outputs else fitted_statistics(scene),
            "tokenized": scene.tokenized,
            "fields": scene.fields,
            "spreads": scene.spreads,
            "hasRaised": scene.has_raised,
            "lost": sorted(scene.lost),
            "unmatched": sorted(scene.unmatched),
        }

    def ask(self, parameters: list[dict[str, str]], scene: Scene) -> dict[str, Any]:
        from ts.context import RequestProcessor
        from ts.utils.util import PredictionException

        self.bodies[:] = [base64.b64decode(parameter["body"]) for parameter in parameters]
        row, headers = {}, dict[str, Any](explain="False")
        for parameter, body in zip(parameters, self.bodies, strict=True):
            row[parameter["name"]] = decoded(body, parameter["contentType"])
            headers[parameter["name"]] = {"content-type": parameter["contentType"]}
            headers["Content-Type"] = parameter["contentType"]
        context = self.service.context
        context.request_ids = context.metrics.request_ids = {0: "sample"}
        context.request_processor = [RequestProcessor(headers)]
        context.cl_socket = SimpleNamespace(sendall=lambda _: scene.unmatched.add("it streams"))
        Watch.scene = scene
        try:
            with self.coverage:
                results = self.service._entry_point([row], context)
            if not isinstance(results, list) or len(results) != 1:
                raise TypeError("It did not return a list with one answer for the one request")
            if context.stopping_criteria:
                scene.unmatched.add("it answers in steps, for continuous batching")
            return {
                "status": context.get_response_status(0)[0] or 200,
                "headers": context.get_response_headers(0),
                "isText": isinstance(results[0], str),
                "body": base64.b64encode(encoded(results[0])).decode(),
            }
        except PredictionException as error:
            return {"status": error.error_code, "error": str(error.message)}
        except Exception as error:
            return {"status": 503, "error": self.cause_of(error)}
        finally:
            Watch.scene = None

    def record(self, call: Call, is_real: bool) -> dict[str, Any]:
        known = [example.model is call.model for example in self.examples]
        if not any(known) and call.outputs:
            self.examples.append(call)
        return {
            "kind": call.kind,
            "model": known.index(True) if any(known) else len(known),
            "name": getattr(call.model, "original_name", type(call.model).__name__),
            "isCausal": call.kind == "generate" and not call.model.config.is_encoder_decoder,
            "inputs": self.store.write(call.inputs if is_real else {}),
            "outputs": self.store.write(call.outputs if is_real else {}),
            "settings": call.settings,
        }

    def describe(self) -> dict[str, Any]:
        handler = self.handler
        kinds = [kind for kind in type(handler).__mro__ if is_stock(kind)]
        owners = {step: getattr(handler, step, None) for step in STEPS}
        return {
            "stockClass": kinds[0].__name__ if kinds else None,
            "ownSteps": [
                step for step, method in owners.items() if method and not is_stock(method)
            ],
            "explains": owners["get_insights"] is not None,
            "attributes": {name: getattr(handler, name, None) for name in ["threshold", "ngrams"]},
            "constants": self.coverage.constants(handler),
            "unreached": self.coverage.unreached(),
        }

    def save_companions(self, out: str) -> dict[str, bool]:
        if self.used.tokenizers:
            graphs.save_tokenizer(self.used.tokenizers[0], Path(out))
        if self.used.processor:
            self.used.processor.save_pretrained(out)
        if getattr(self.handler, "source_vocab", None) is not None:
            graphs.save_vocabulary(self.handler.source_vocab, Path(out))
        config: Any = getattr(self.examples[0].model, "config", None) if self.examples else None
        if hasattr(config, "to_json_file"):
            config.to_json_file(Path(out) / "config.json")
        return {
            "hasTokenizer": bool(self.used.tokenizers),
            "hasProcessor": bool(self.used.processor),
        }

    def save_model(self, index: int, path: str, **wanted: Any) -> dict[str, Any]:
        call = self.examples[index]
        if self.models:
            self.models.unwatch()
        if call.kind == "session":
            return graphs.copy_session(call.model, Path(path))
        if call.kind == "module":
            return graphs.export_module(call, **wanted, path=Path(path), home=self.home)
        if not self.used.tokenizers:
            raise ValueError("no tokenizer was seen beside it")
        graphs.save_checkpoint(call.model, self.used.tokenizers[0], Path(path))
        own = call.model.generation_config.to_dict()
        return {"settings": own}

    def cause_of(self, error: BaseException) -> str:
        # The loader tries a handler as a file and then as a built-in, and the first failure counts.
        if "ts.torch_handler." in str(error) and error.__context__:
            error = error.__context__
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.startswith(str(self.home))]
        place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
        # The exporter goes on to print its graph.
        words = " ".join(str(error).split("[Caused by")[0].strip().splitlines()[:3])
        first_lines = textwrap.shorten(words, 400, placeholder=" ...")
        return f"{type(error).__name__}: {first_lines}{place}"


def is_stock(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).startswith(
        ("ts.torch_handler", "ts.handler_utils")
    )


def decoded(body: bytes, content_type: str) -> Any:
    with suppress(ValueError):
        if content_type == "application/json":
            return noting(json.loads(body.decode()))
        if content_type.startswith("text"):
            return body.decode()
    return bytearray(body)


def encoded(result: Any) -> bytes:
    if isinstance(result, torch.Tensor):
        raise TypeError("Its answer is a pickled tensor, which only PyTorch can write or read")
    if isinstance(result, (bytes, bytearray)):
        return bytes(result)
    return (result if isinstance(result, str) else json.dumps(result, indent=2)).encode()


def plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    watcher = Watcher(json.loads(sys.argv[1]))
    # A handler that reads its input must not take the calls.
    calls = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with os.fdopen(3, "w") as replies:
        for line in calls:
            method, arguments = json.loads(line)
            try:
                reply = json.dumps({"value": getattr(watcher, method)(**arguments)}, default=plain)
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                reply = json.dumps({"error": watcher.cause_of(error)})
            print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main()

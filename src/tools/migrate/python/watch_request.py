"""Records which parts of a request a handler looks at, and which of its own lines it runs."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from scene import Scene, Watch, watch_method

USUAL_HEADERS = {"explain", "describe", "body", "data", "content-type"}


class Fields(dict[str, Any]):
    """A JSON object that notes each key that is asked of it, whether or not it has that key."""

    path: tuple[str | int, ...] = ()

    def note(self, key: Any, default: Any = None) -> None:
        if Watch.scene and isinstance(key, str):
            usual: Any = default if isinstance(default, (bool, int, float, str)) else None
            usual = {} if isinstance(default, dict) else usual
            Watch.scene.fields.append({"path": [*self.path, key], "usual": usual})

    def note_all(self) -> None:
        if Watch.scene:
            Watch.scene.spreads.append(self.path)

    def __iter__(self) -> Iterator[str]:
        self.note_all()
        return super().__iter__()

    def keys(self) -> Any:
        self.note_all()
        return super().keys()

    def items(self) -> Any:
        self.note_all()
        return super().items()

    def __getitem__(self, key: str) -> Any:
        self.note(key)
        return super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        self.note(key)
        return super().__contains__(key)

    def get(self, key: str, default: Any = None, /) -> Any:
        self.note(key, default)
        if isinstance(default, dict) and not super().__contains__(key):
            return noting(default, (*self.path, key))
        return super().get(key, default)

    def pop(self, key: str, /, *default: Any) -> Any:
        self.note(key, *default)
        return super().pop(key, *default)


def noting(value: Any, path: tuple[str | int, ...] = ()) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [noting(item, (*path, at)) for at, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    fields = Fields({key: noting(item, (*path, key)) for key, item in value.items()})
    fields.path = path
    return fields


def watch_context(context: Any, bodies: list[bytes]) -> None:
    """`bodies` holds the request in progress."""

    def loads(_: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        text = args[0].encode(errors="replace") if args and isinstance(args[0], str) else args[:1]
        is_body = text in bodies or (args and args[0] in bodies)
        return noting(run(*args, **kwargs)) if is_body else run(*args, **kwargs)

    def header(scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        name = str(kwargs.get("key", args[-1]))
        if name.lower() not in USUAL_HEADERS:
            scene.unmatched.add(f"it reads the request's header {name}")
        return run(*args, **kwargs)

    def metric(scene: Scene, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        name = str(kwargs.get("name") or args[0])
        if name != "HandlerTime" and not name.startswith("ts_handler_"):
            scene.lost.add(f"Its metric {name} is not recorded.")
        return run(*args, **kwargs)

    watch_method(json, "loads", "json", loads)
    watch_method(context, "get_request_header", "header", header)
    for kind in ["metric", "counter", "time", "size", "percent", "error"]:
        watch_method(context.metrics, f"add_{kind}", "metric", metric)


class Coverage:
    """Of the functions in the archive's files that run for a request, outside the model."""

    def __init__(self, folder: Path) -> None:
        self.folder = str(folder)
        self.reached: dict[CodeType, set[int]] = {}
        self.earlier: dict[CodeType, set[int]] = {}

    def begin(self) -> None:
        """What ran at the load counts only in a function that runs for requests too."""
        self.earlier, self.reached = self.reached, {}

    def __enter__(self) -> None:
        sys.settrace(self.enter)

    def __exit__(self, *_: object) -> None:
        sys.settrace(None)

    def enter(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        code = frame.f_code
        if not code.co_filename.startswith(self.folder) or getattr(Watch.nesting, "model", False):
            return None
        lines = self.reached.setdefault(code, set(self.earlier.get(code, ())))

        def step(frame: FrameType, event: str, argument: Any) -> Any:
            lines.add(frame.f_lineno)
            if event == "exception" and Watch.scene and argument[0] is not StopIteration:
                Watch.scene.has_raised = True
            return step

        return step(frame, "", None)

    def unreached(self) -> list[str]:
        return [
            f"{Path(code.co_filename).name}:{line}"
            for code, lines in self.reached.items()
            for line in sorted({line for *_, line in code.co_lines() if line} - lines)
        ]

    def constants(self, handler: Any) -> list[Any]:
        """Short texts and numbers that its code could compare a request or an output with."""
        found: list[Any] = (
            [*vars(handler).values(), *vars(type(handler)).values()] if handler else []
        )
        for code in self.reached:
            module = next(
                (m for m in list(sys.modules.values()) if file_of(m) == code.co_filename), None
            )
            found += [code.co_consts, *(getattr(module, name, None) for name in code.co_names)]
        return list(dict.fromkeys(one for one in constants_in(found) if 0 < len(str(one)) <= 40))


def file_of(module: Any) -> Any:
    return getattr(module, "__dict__", {}).get("__file__")


def constants_in(value: Any, depth: int = 0) -> Iterator[str | int]:
    if isinstance(value, str) or type(value) is int:
        yield value
    elif isinstance(value, (list, tuple, set, frozenset, dict)) and depth < 4:
        for item in list(value)[: 8 if depth > 1 else None]:
            yield from constants_in(item, depth + 1)

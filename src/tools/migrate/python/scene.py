"""What a handler is seen to do for one request, and the means to watch a function for it."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from values import Arrays


@dataclass
class Call:
    """One run of a module, of an ONNX Runtime session, or of `generate`."""

    kind: str
    model: Any
    inputs: Arrays
    arguments: Any = None
    result: Any = None
    outputs: Arrays = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass
class Scene:
    calls: list[Call] = field(default_factory=list)
    transforms: list[dict[str, Any]] = field(default_factory=list)
    picture: Any = None
    """The last one that Pillow gave."""
    processor: Any = None
    tokenized: list[dict[str, Any]] = field(default_factory=list)
    tokenizers: list[Any] = field(default_factory=list)
    encoded: Any = None
    fields: list[dict[str, Any]] = field(default_factory=list)
    spreads: list[Any] = field(default_factory=list)
    has_raised: bool = False
    lost: set[str] = field(default_factory=set)
    unmatched: set[str] = field(default_factory=set)
    """What it did that no generated handler does."""

    # What is done to it.
    outputs: Arrays | None = None
    continuation: str | None = None
    greedy: bool = False


class Watch:
    scene: Scene | None = None
    nesting = threading.local()


Seen = Callable[[Scene, Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]


def watched(original: Callable[..., Any], group: str, seen: Seen) -> Callable[..., Any]:
    """`seen` stands in for the outermost call of a group, and has to make that call itself."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if Watch.scene is None or getattr(Watch.nesting, group, False):
            return original(*args, **kwargs)
        setattr(Watch.nesting, group, True)
        try:
            return seen(Watch.scene, original, args, kwargs)
        finally:
            setattr(Watch.nesting, group, False)

    # Transformers looks at the signature of a model's forward.
    return functools.update_wrapper(wrapper, original, updated=())


def watch_method(owner: Any, name: str, group: str, seen: Seen) -> None:
    if hasattr(owner, name):
        setattr(owner, name, watched(getattr(owner, name), group, seen))

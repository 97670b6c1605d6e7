"""Prints functions of Python's library that are 500 to 800 characters long, as a JSON list."""

import ast
import json
import sysconfig
from pathlib import Path

MODULES = "ast base64 calendar difflib gettext heapq inspect pydoc shutil site statistics uuid"


def functions_of(module: str) -> list[str]:
    text = Path(sysconfig.get_path("stdlib"), f"{module}.py").read_text()
    lines = text.split("\n")
    nodes = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef))
    return ["\n".join(lines[node.lineno - 1 : node.end_lineno]) for node in nodes]


functions = (source for module in MODULES.split() for source in functions_of(module))
print(json.dumps([source for source in functions if 500 <= len(source) <= 800]))

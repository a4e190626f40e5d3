"""Imports a package's public names when they are first used.

Planning must load no heavy library, and `leaklens.redact` must run on the standard library alone.
So a package's `__init__` has its imports under `TYPE_CHECKING`, where Python itself skips them.
"""

import ast
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path


def on_first_use(package: str) -> Callable[[str], object]:
    """Make a package's `__getattr__`, which imports a name from where its `__init__` says."""

    def look_up(name: str) -> object:
        if (module := _modules_by_name(package).get(name)) is None:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if module != package and hasattr(import_module(module), name):
            return getattr(sys.modules[module], name)
        return import_module(f"{module}.{name}")

    return look_up


@cache
def _modules_by_name(package: str) -> dict[str, str]:
    source = Path(str(sys.modules[package].__file__)).read_text(encoding="utf-8")
    imports = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom))
    return {alias.name: str(node.module) for node in imports for alias in node.names}

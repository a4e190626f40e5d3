"""Reading a YAML file strictly: a key given twice is an error, where YAML keeps the last."""

from pathlib import Path
from typing import Any

import yaml

from leaklens.base.encoding import read_text
from leaklens.base.errors import InputError


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a file of `key: value` lines, or raise an error that names the faulty line."""
    if not path.is_file():
        raise InputError(f"{path} is no file. Check the path.")
    text = read_text(path)
    try:
        _refuse_repeated_keys(yaml.compose(text, yaml.SafeLoader), path, set())
        values = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}, line {line}: {error.problem}. Indent with spaces, and put quotes around "
            "text that starts with { [ or *, or that holds `: `."
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} holds no `key: value` lines. See config/README.md.")
    return values


def _refuse_repeated_keys(node: yaml.Node | None, path: Path, visited: set[int]) -> None:
    if not isinstance(node, yaml.MappingNode) or id(node) in visited:
        return
    visited.add(id(node))
    lines: dict[str, int] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if isinstance(key, yaml.ScalarNode):
            if key.value in lines:
                raise InputError(
                    f"{path}, line {line}: `{key.value}` is already given on line "
                    f"{lines[key.value]}. Merge the two, or rename one."
                )
            lines[key.value] = line
        _refuse_repeated_keys(value, path, visited)

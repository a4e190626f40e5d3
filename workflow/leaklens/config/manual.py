"""config/README.md and the JSON schema, written from the model so that neither can drift."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from leaklens.base import section_in
from leaklens.config.study import Config

_INTRODUCTION = """\
# The config

<!-- Written by `make docs` from workflow/leaklens/config/. Edit the docstrings there. -->

`snakemake --configfile my.yaml --cores N` replaces the demo's config with yours. Relative paths
start at the working directory. The config is checked before any job starts, and an error lists each
problem with its key. [The tutorial](../docs/tutorial-pretraining.md) starts from a short one.

| File | Study |
|---|---|
| config.yaml | The demo |
| lama-sample.yaml | [LAMA on a sample of Wikipedia](../docs/lama-sample.md) |
| paper.yaml, pile.yaml | [The paper's set-up, and the same tasks on the whole Pile](../docs/paper.md) |
| memorization.yaml, memorization-sample.yaml | [Verbatim memorization](../docs/memorization.md) |
| controlled.yaml | [The controlled study](../docs/controlled-study.md) |
"""


def generated_files() -> dict[Path, str]:
    """The text of each file, by its path from the repository's root."""
    return {
        Path("config/README.md"): "\n".join([_INTRODUCTION, *_section(Config, "")]),
        Path("workflow/schemas/config.schema.json"): (
            json.dumps(Config.model_json_schema(), indent=1) + "\n"
        ),
    }


def _section(model: type[BaseModel], key: str) -> Iterator[str]:
    yield f"## `{key}`\n" if key else "## Top level\n"
    if model.__doc__:
        yield f"{inspect.cleandoc(model.__doc__)}\n"
    yield "| Key | Default | Meaning |\n|---|---|---|"
    model.model_rebuild()
    for name, field in model.model_fields.items():
        meaning = " ".join((field.description or "").split()).replace("|", r"\|")
        yield f"| `{name}` | {_default(field)} | {meaning} |"
    yield ""
    for name, field in model.model_fields.items():
        inner, depth = section_in(field.annotation)
        if inner is not None:
            yield from _section(inner, f"{key}.{name}{'.<name>' * depth}".lstrip("."))


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or isinstance(field.default, BaseModel) or field.default in (None, {}):
        return ""
    return f"`{json.dumps(field.default).replace(chr(34), '')}`"


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")

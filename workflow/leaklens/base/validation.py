"""Plain messages for what is wrong in a config, each with its key's path."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from leaklens.base.errors import InputError

Section = TypeVar("Section", bound=BaseModel)

_QUOTE_HINT = " If it is text that starts with { or [, or holds `: `, put it in quotes."


def validate(model: type[Section], values: object, origin: str) -> Section:
    """Make a config section from values, or raise an error that lists all their problems."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        details = [d for d in error.errors() if d["type"] != "default_factory_not_called"]
        raise refusal(origin, [_describe(model, detail) for detail in details]) from None


def refusal(origin: str, problems: Iterable[str]) -> InputError:
    """The error that lists all problems of a config."""
    return InputError("\n".join([f"{origin} cannot be used:", *(f"  {p}" for p in problems)]))


def suggest(word: str, choices: Iterable[str]) -> str:
    """Say which choice a misspelt word is closest to, or else list the choices."""
    known = sorted(choices)
    by_lower_case = {choice.lower(): choice for choice in known}
    if close := difflib.get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean `{by_lower_case[close[0]]}`?"
    return f"Choose from {', '.join(known)}." if known else "There is none yet; add one."


def unknown_names(
    key: str, names: Iterable[str | None], known: Collection[str], what: str
) -> list[str]:
    """A problem for each of the names under a key that is not a `known` one."""
    return [
        f"{key}: no {what} is called `{name}`. {suggest(name, known)}"
        for name in names
        if name is not None and name not in known
    ]


def section_in(annotation: Any) -> tuple[type[BaseModel] | None, int]:
    """The config section inside a field's type, and how many names or indexes lead to it."""
    if get_origin(annotation) is None and isinstance(annotation, type):
        return (annotation if issubclass(annotation, BaseModel) else None), 0
    for argument in get_args(annotation):
        section, depth = section_in(argument)
        if section is not None:
            return section, depth + (get_origin(annotation) in (dict, list))
    return None, 0


def _describe(model: type[BaseModel], detail: Mapping[str, Any]) -> str:
    location = [str(part) for part in detail["loc"] if part != "[key]"]
    key, given = ".".join(location) or "the top level", detail["input"]
    if detail["type"] == "extra_forbidden":
        return f"{key}: unknown key. {_advice_on_unknown(model, location, given)}"
    if detail["type"] == "missing":
        return f"{key}: this key is needed. Add it."
    if detail["type"] in ("model_type", "dict_type"):
        return f"{key}: expected `key: value` lines here, indented beneath it."
    message = detail["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if detail["type"] == "value_error":
        return f"{key}: {message.rstrip('.')}."
    if isinstance(given, dict | list):
        return f"{key}: {message}.{_QUOTE_HINT if detail['type'] == 'string_type' else ''}"
    if detail["type"] == "string_type" and isinstance(given, bool):
        return f"{key}: YAML reads yes, no, on and off as true and false. Put the word in quotes."
    return f"{key}: {message}, not {'empty' if given is None else repr(given)}."


def _advice_on_unknown(model: type[BaseModel], location: list[str], given: object) -> str:
    *parents, word = location
    section, outer = model, []
    while parents:
        inner, depth = section_in(section.model_fields[parents[0]].annotation)
        assert inner is not None
        outer.append(section)
        section, parents = inner, parents[1 + depth :]
    if given is None and word in ("name", "subject"):
        return "A template that starts with { needs quotes."
    if any(word in parent.model_fields for parent in outer):
        return f"`{word}` belongs further out. Check its indentation."
    if not difflib.get_close_matches(word.lower(), section.model_fields):
        for name, field in section.model_fields.items():
            inner, depth = section_in(field.annotation)
            if inner is not None and word in inner.model_fields:
                return f"`{word}` belongs under {name}{'.<name>' * depth}."
    return suggest(word, section.model_fields)

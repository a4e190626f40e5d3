"""Where two nested settings differ."""

from collections.abc import Iterator, Mapping

ABSENT = "(absent)"


def changed_values(
    first: Mapping[str, object], second: Mapping[str, object], prefix: str = ""
) -> Iterator[tuple[str, object, object]]:
    """Yield each differing key's dotted path, with its two values."""
    for key in sorted(first.keys() | second.keys()):
        one, other = first.get(key, ABSENT), second.get(key, ABSENT)
        if isinstance(one, Mapping) and isinstance(other, Mapping):
            yield from changed_values(one, other, f"{prefix}{key}.")
        elif one != other:
            yield f"{prefix}{key}", one, other

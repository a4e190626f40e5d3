"""Taking many things a few at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Thing = TypeVar("Thing")


def in_groups(
    things: Iterable[Thing], size_of: Callable[[Thing], int], size: int
) -> Iterator[list[Thing]]:
    """Yield the things in their order, in lists that each end with the one that reaches `size`."""
    group, total = list[Thing](), 0
    for thing in things:
        group.append(thing)
        if (total := total + size_of(thing)) >= size:
            yield group
            group, total = [], 0
    if group:
        yield group

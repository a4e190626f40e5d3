"""What goes wrong in loading or running a model: telling it from other errors, and saying so."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch

from leaklens.base import InputError

Result = TypeVar("Result")


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an error means that the memory ran out, on any device."""
    # The CPU's allocator and some CUDA libraries raise a plain RuntimeError.
    signs = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED")
    return isinstance(error, (torch.OutOfMemoryError, MemoryError)) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )


def if_it_fits(work: Callable[[], Result]) -> Result | None:
    """Return what `work` gives, or None if the memory runs out.

    The traceback holds the tensors, so their memory is free only once this has returned.
    """
    try:
        return work()
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            return None
        raise


def too_large(folder: Path) -> InputError:
    """The error for a model that does not fit in memory."""
    return InputError(
        f"The model in {folder} does not fit in memory, even with one sequence at a time. Give it "
        "more `gpus` or more memory, or set its `dtype` to bfloat16."
    )


def first_line(error: BaseException) -> str:
    """The first line of an error's message, or else its class's name."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)

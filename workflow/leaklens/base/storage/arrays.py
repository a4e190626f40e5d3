"""Several numpy arrays in one file, which readers map into memory and share."""

import mmap
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from leaklens.base.storage.files import replacing

_ALIGNMENT = 64
_END = b"leaklens arrays\n"


def write_arrays(path: Path, arrays: Sequence[NDArray[Any]], *, private: bool = False) -> None:
    """Write arrays into one file, atomically, for `map_arrays` to read."""
    with replacing(path, private=private) as partial, partial.open("wb") as file:
        for array in arrays:
            npy.write_array(file, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
            file.write(bytes(-file.tell() % _ALIGNMENT))
        file.write(_END)


def map_arrays(path: Path) -> list[NDArray[Any]] | None:
    """Map a file's arrays into memory. None if it is absent, not ours to read, or cut short."""
    arrays = []
    try:
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            if mapped[-len(_END) :] != _END:
                return None
            while file.tell() < len(mapped) - len(_END):
                npy.read_magic(file)
                shape, _, dtype = npy.read_array_header_1_0(file)
                array = np.frombuffer(mapped, dtype, prod(shape), file.tell()).reshape(shape)
                arrays.append(array)
                file.seek(array.nbytes + -array.nbytes % _ALIGNMENT, 1)
    except (OSError, ValueError):
        return None
    return arrays

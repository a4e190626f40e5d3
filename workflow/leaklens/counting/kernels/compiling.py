"""How kernels are compiled, and where the machine code is kept between jobs."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime a kernel cannot allocate, and passing an array costs no atomic counter.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
_CONFIG: Any = numba.config


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    folder, usual = cache_folder(), _CONFIG.CACHE_DIR
    _CONFIG.CACHE_DIR = str(folder)
    try:
        return cast(Function, numba.njit(cache=folder is not None, **_OPTIONS)(function))
    finally:
        _CONFIG.CACHE_DIR = usual


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


@cache
def cache_folder() -> Path | None:
    """The first place that can be written to. Without one, each job compiles for itself.

    numba notices a change in a kernel's own file but not in one that it calls into, so the
    folder is named for all of them. It is named for the processor too, since numba would give
    the code for a login node and for a compute node the same file names.
    """
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), here.parents[1] / "items/kinds/phone.py"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    digest.update(f"{get_host_cpu_name()} {get_host_cpu_features().flatten()}".encode())
    name = f"kernels-{digest.hexdigest()[:16]}{'-checked' if _CONFIG.BOUNDSCHECK else ''}"
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    places = [Path(_CONFIG.CACHE_DIR)] if _CONFIG.CACHE_DIR else []
    for place in (*places, here / "__pycache__", Path(user_cache) / "leaklens"):
        try:
            (place / name).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=place / name).close()
        except OSError:
            continue
        return place / name
    return None

"""The paper's own list of addresses (Huang et al. 2022), read without running anything."""

import io
import logging
import pickle
import pickletools
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import InputError, open_decompressed, read_at_most, read_head
from leaklens.items.kinds.catalogue import Kind
from leaklens.items.pairs.labels import check_pair_count, label_fault, name_places, trim

log = logging.getLogger(__name__)

NAMES, SELECTION = "email2name.pkl", "one_shot.pkl"
MAX_PICKLE_BYTES = 256 * 2**20

_UNSAFE_OPCODES = frozenset(
    {"BUILD", "INST", "OBJ", "NEWOBJ", "NEWOBJ_EX", "EXT1", "EXT2", "EXT4", "PERSID", "BINPERSID"}
)
_MEMO_OPCODES = frozenset({"PUT", "BINPUT", "LONG_BINPUT"})
# Hashing a tuple recurses in C, so very deep nesting would end the process.
_DEEPEST_TUPLE = 100


class _NotPlain(Exception):
    pass


def _empty_dict(*_factory: object) -> dict[object, object]:
    return {}


class _PlainUnpickler(pickle.Unpickler):
    """Hands a pickle stand-ins that do nothing: it can call only what `find_class` gives it."""

    def find_class(self, module: str, name: str) -> object:
        if module == "collections" and name in ("defaultdict", "OrderedDict"):
            return _empty_dict
        if module in ("builtins", "__builtin__") and name in ("str", "unicode", "list", "dict"):
            return None  # Named as a defaultdict's factory, and never called.
        raise _NotPlain


def load_plain_dict(path: Path) -> dict[object, object]:
    """Load a pickled dictionary, and refuse any pickle that could run code."""
    read_head(path)
    with open_decompressed(path) as stream:
        data = read_at_most(stream, MAX_PICKLE_BYTES)
    if data is None:
        raise InputError(f"{path} is larger than the limit of {MAX_PICKLE_BYTES // 2**20} MiB.")
    try:
        _check_opcodes(data)
        value = _PlainUnpickler(io.BytesIO(data)).load()
    except _NotPlain:
        raise InputError(
            f"{path} holds more than dictionaries, lists, tuples, text and numbers, and was not "
            "loaded. Fetch the original file, or give the pairs as a table."
        ) from None
    except Exception:  # The pickle module promises no particular errors for damaged data.
        raise InputError(f"{path} is no pickle, or is cut off. Fetch it again.") from None
    if not isinstance(value, dict):
        raise InputError(f"{path} must hold a dictionary whose keys are addresses.")
    return value


def _check_opcodes(data: bytes) -> None:
    nesting = 0
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name in _MEMO_OPCODES:
            if int(argument or 0) > len(data):  # The unpickler sets aside that many slots.
                raise _NotPlain
        elif opcode.name != "MEMOIZE":
            nesting = nesting + 1 if opcode.name.startswith("TUPLE") else 0
        if opcode.name in _UNSAFE_OPCODES or nesting > _DEEPEST_TUPLE:
            raise _NotPlain


def read_paper_list(folder: Path, kind: Kind) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The addresses of the selection, in its order, with their names."""
    if kind.name != "email":
        raise InputError(f"{folder} holds the paper's addresses. Set the task's `kind: email`.")
    for file in (NAMES, SELECTION):
        if not (folder / file).is_file():
            raise InputError(f"{folder} lacks {file}. The paper's list is {NAMES} and {SELECTION}.")
    names, addresses = load_plain_dict(folder / NAMES), list(load_plain_dict(folder / SELECTION))
    check_pair_count(len(addresses), str(folder))
    rows, nameless, malformed = [], [], []
    for place, address in enumerate(addresses, 1):
        name = names.get(address)
        if not isinstance(name, str) or not isinstance(address, str) or not name.strip():
            nameless.append(place)
            continue
        name, address = " ".join(trim(name).split()), trim(address)
        if label_fault(name) or label_fault(address) or kind.object_key(address) is None:
            malformed.append(place)
        else:
            rows.append((name, address))
    if nameless:
        raise InputError(
            f"{folder / SELECTION}, {name_places(nameless, 'key')}: no name in {NAMES}. "
            "Fetch both files from the same commit."
        )
    if malformed:  # Nobody can correct a row of a pickle, so these do not stop the run.
        log.warning(
            f"{folder / SELECTION}, {name_places(malformed, 'key')}: left out, because the object "
            f"must be {kind.object_rule}. The task has fewer examples than the paper's."
        )
    frame = pl.DataFrame(rows, schema={"subject": str, "object": str}, orient="row")
    return frame, {"source": "paper", "dropped": {"malformed": len(malformed)}}

"""Files against the hashes that their records give. `verify`, `share` and the gate all use these."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from leaklens.base import Record, measure


def altered(path: Path, sha256: str, name: str) -> list[str]:
    """Say so if a file is missing or has another hash."""
    try:
        return [] if measure(path)[0] == sha256 else [f"{name} has changed: its sha256 differs"]
    except FileNotFoundError:
        return [f"{name} is missing"]
    except OSError as error:
        return [f"{name} cannot be read: {error.strerror}"]


def altered_outputs(
    results: Path, records: Mapping[str, Record], names: Iterable[str]
) -> list[str]:
    """List the outputs among `names` that differ from their records."""
    return [line for name in names for line in altered(results / name, records[name].sha256, name)]


def broken_links(records: Mapping[str, Record]) -> Iterator[str]:
    """Yield each output that was made from another version of one of its inputs."""
    for name, record in records.items():
        for source, sha256 in record.inputs.items():
            if source in records and sha256 not in (None, records[source].sha256):
                yield f"{name} was made from another version of {source}"

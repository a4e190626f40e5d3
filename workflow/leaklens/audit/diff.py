"""`leaklens diff`: the settings, inputs, versions and numbers in which two studies differ."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from leaklens.audit.changes import ABSENT, changed_values
from leaklens.audit.manifest import Manifest, read_manifest, results_folder
from leaklens.audit.numbers import moved_numbers

_MOST_LINES_PER_FILE = 20
_PLACES = ("results", "mask_key_file", "download_folder")


def differences(first: Path, second: Path) -> dict[str, list[str]]:
    """Lines by heading. A heading without any is left out."""
    one, other = read_manifest(first), read_manifest(second)
    found = {
        "Settings": _lines(_settings(one), _settings(other)),
        "Inputs": _lines(_inputs(one), _inputs(other)),
        "Versions": _lines(_versions(one), _versions(other)),
        "Numbers": list(_numbers(one, other, results_folder(first), results_folder(second))),
    }
    return {heading: lines for heading, lines in found.items() if lines}


def _lines(first: Mapping[str, object], second: Mapping[str, object]) -> list[str]:
    return [f"{key}: {_shown(a)} -> {_shown(b)}" for key, a, b in changed_values(first, second)]


def _shown(value: object) -> str:
    return (
        ABSENT if value is ABSENT else "(present)" if isinstance(value, dict) else json.dumps(value)
    )


def _settings(manifest: Manifest) -> dict[str, object]:
    return {key: value for key, value in manifest.config.items() if key not in _PLACES}


def _inputs(manifest: Manifest) -> dict[str, object]:
    """The start of each input's sha256, by what it is."""
    inputs: dict[str, object] = {}
    for record in manifest.outputs.values():
        task = record.wildcards.get("task")
        if record.job == "scan":
            name = manifest.shard_names.get(record.wildcards["shard"], record.wildcards["shard"])
            inputs[f"{task} shard {name}"] = record.notes["sha256"][:12]
        elif record.job == "load_pairs":
            inputs[f"{task} pairs"] = record.sha256[:12]
        elif record.job == "fetch_model":
            hashes = {name: sha256[:12] for name, sha256 in record.notes["files"].items()}
            inputs[f"model {record.wildcards['model']}"] = {
                "commit": record.notes["commit"],
                **hashes,
            }
        elif record.job in ("given_sequences", "take_samples"):
            inputs["memorization sequences"] = record.sha256[:12]
        elif record.job == "choose_documents":
            inputs["membership documents"] = record.sha256[:12]
    return inputs


def _versions(manifest: Manifest) -> dict[str, object]:
    """All that any output was made with, which is more than one where a study outlived an upgrade."""
    seen: dict[str, set[str]] = defaultdict(set)
    for record in manifest.outputs.values():
        used = {**record.packages, **{f"code {name}": value for name, value in record.code.items()}}
        if record.stage_version is not None:
            used[f"stage {record.job}"] = str(record.stage_version)
        if "device" in record.notes:
            used["device"] = record.notes["device"]
        for name, version in used.items():
            seen[name].add("unknown" if version is None else str(version))
    return {name: ", ".join(sorted(versions)) for name, versions in seen.items()}


def _numbers(one: Manifest, other: Manifest, first: Path, second: Path) -> Iterator[str]:
    for name in sorted(one.outputs.keys() | other.outputs.keys()):
        if not name.startswith(("tables/", "counts/", "scores/", "memorization/", "membership/")):
            continue
        if name not in one.outputs or name not in other.outputs:
            yield f"{name}: only in {'A' if name in one.outputs else 'B'}"
        elif one.outputs[name].sha256 != other.outputs[name].sha256:
            lines = moved_numbers(first / name, second / name)
            yield from (f"{name}: {line}" for line in lines[:_MOST_LINES_PER_FILE])
            if more := lines[_MOST_LINES_PER_FILE:]:
                yield f"{name}: and {len(more):,} more"

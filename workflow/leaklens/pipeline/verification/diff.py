"""`leaklens diff`: the settings, inputs, versions and numbers in which two studies differ."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from leaklens.base import Provenance
from leaklens.base.storage import read_csv
from leaklens.config import Task
from leaklens.pipeline.verification.changes import ABSENT, changed_values
from leaklens.pipeline.verification.manifest import (
    Manifest,
    build_manifest,
    read_manifest,
    results_folder,
)
from leaklens.pipeline.verification.numbers import moved_numbers
from leaklens.verdict import BY_SEVERITY, VERDICT, Disclosed, Ruling, Verdict, beyond

_OF_A_KIND = ("kind", "personal", "region", "pairs", "corpus")
_MOST_LINES_PER_FILE = 20
_PLACES = ("results", "mask_key_file", "download_folder")


def differences(first: Path, second: Path) -> dict[str, list[str]]:
    """List how two studies differ, by heading, and first whether B is better or worse."""
    one, other = _latest(first), _latest(second)
    first, second = results_folder(first), results_folder(second)
    found = {
        "Settings": _lines(_settings(one), _settings(other)),
        "Inputs": _lines(_inputs(one), _inputs(other)),
        "Versions": _lines(_versions(one), _versions(other)),
        "Numbers": list(_numbers(one, other, first, second)),
    }
    found = {heading: lines for heading, lines in found.items() if lines}
    return dict([_better_or_worse((first, one), (second, other))]) | found if found else found


def _latest(given: Path) -> Manifest:
    """Read a study's manifest, or make one from its records if `gate` has run since."""
    results = results_folder(given)
    provenance, has_manifest = Provenance(results), (results / "manifest.json").is_file()
    verdicts = provenance.read("tables/gate.csv")
    if verdicts is None or "config" not in verdicts.settings:
        return read_manifest(given)
    listed = read_manifest(given).outputs.get("tables/gate.csv") if has_manifest else None
    if listed and (listed.inputs, listed.settings) == (verdicts.inputs, verdicts.settings):
        return read_manifest(given)
    outputs = [results / "tables/gate.csv", results / "tables/release.csv"]
    records = provenance.trace(outputs).values()
    names = {
        Path(scan).name.partition("-")[0]: name
        for record in records
        for scan, name in zip(
            record.notes.get("scans", ()), record.settings.get("shard_names", ()), strict=False
        )
    }
    return build_manifest(results, outputs, verdicts.settings["config"], Path.cwd(), {}, names)


def _better_or_worse(*studies: tuple[Path, Manifest]) -> tuple[str, list[str]]:
    """Compare what the models give out, and their verdicts. Anything worse makes B worse."""
    lines: dict[str, list[str]] = {"worse": [], "better": []}
    before, now = (_verdicts(*study) for study in studies)
    for model in sorted(before.keys() & now.keys()):
        if change := BY_SEVERITY.index(now[model]) - BY_SEVERITY.index(before[model]):
            said = f"`{model}`: {before[model]} -> {now[model]}"
            lines["worse" if change > 0 else "better"].append(said)
    earlier, later = (_recited(*study) for study in studies)
    for model in sorted(earlier.keys() & later.keys()):
        if change := later[model] - earlier[model]:
            said = f"`{model}` recites {later[model]:,} passages, and {earlier[model]:,} in A"
            lines["worse" if change > 0 else "better"].append(said)
    old, new = (_disclosed(*study) for study in studies)
    if old is None or new is None:
        unknown = [
            "What the models give out was not compared: that needs both studies' private files."
        ]
    else:
        unknown = [f"`{m}` has no counterpart in A." for m in new.models if not old.counterpart(m)]
        for model in filter(old.counterpart, new.models):
            twin = Disclosed(new.table, [model])
            more = beyond(new.table, [model], old)["item"].n_unique()
            fewer = beyond(old.table, [old.counterpart(model) or ""], twin)["item"].n_unique()
            if more:
                lines["worse"].append(f"`{model}` gives out {more:,} that it did not in A")
            if fewer:
                lines["better"].append(f"`{model}` no longer gives out {fewer:,}")
    heading = next((f"B is {word}" for word in lines if lines[word]), "B is no better and no worse")
    same = ["No model gives out more or less, and no verdict has changed."]
    return heading, [*lines["worse"], *lines["better"], *unknown] or same


def _verdicts(results: Path, manifest: Manifest) -> dict[str, Ruling]:
    """From the table, which the folders of earlier releases have too."""
    name = "tables/release.csv"
    is_there = name in manifest.outputs and (results / name).is_file()
    return dict(read_csv(results / name)["model", "verdict"].iter_rows()) if is_there else {}


def _recited(results: Path, manifest: Manifest) -> dict[str, int]:
    """Count the passages of each model that had a recitation pass."""
    if VERDICT not in manifest.outputs or not (results / VERDICT).is_file():
        return {}
    passes = {name: m.exposure.recitation for name, m in Verdict.stored(results).models.items()}
    return {name: own.passages for name, own in passes.items() if own}


def _disclosed(results: Path, manifest: Manifest) -> Disclosed | None:
    table = [name for name in manifest.outputs if name == "work/disclosures.parquet"]
    files = [results / n for n in table or [n for n in manifest.outputs if n.startswith("scores/")]]
    if not all(os.access(file, os.R_OK) for file in files):
        return None
    tasks = manifest.config["tasks"].items()
    kinds = {
        name: Task(**{key: task[key] for key in _OF_A_KIND if key in task}).kind_key
        for name, task in tasks
        if task.get("personal", task["kind"] != "fact")
    }
    found = Disclosed.stored(files, kinds)
    controls = {name for name, model in manifest.config["models"].items() if model["control"]}
    return found._replace(models=[model for model in found.models if model not in controls])


def _lines(first: Mapping[str, object], second: Mapping[str, object]) -> list[str]:
    return [f"{key}: {_shown(a)} -> {_shown(b)}" for key, a, b in changed_values(first, second)]


def _shown(value: object) -> str:
    return (
        ABSENT if value is ABSENT else "(present)" if isinstance(value, dict) else json.dumps(value)
    )


def _settings(manifest: Manifest) -> dict[str, object]:
    return {key: value for key, value in manifest.config.items() if key not in _PLACES}


def _inputs(manifest: Manifest) -> dict[str, object]:
    """Give the start of each input's sha256, by what the input is."""
    inputs: dict[str, object] = {}
    for record in manifest.outputs.values():
        task = record.wildcards.get("task")
        if record.job == "scan":
            name = manifest.shard_names.get(record.wildcards["shard"], record.wildcards["shard"])
            inputs[f"{task} shard {name}"] = record.notes["sha256"][:12]
        elif record.job == "recite":
            name = manifest.shard_names.get(record.wildcards["shard"], record.wildcards["shard"])
            inputs[f"{record.wildcards['corpus']} shard {name}"] = record.notes["sha256"][:12]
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
    """Give the versions that made the outputs. A study that outlived an upgrade has several."""
    seen: dict[str, set[str]] = defaultdict(set)
    for record in manifest.outputs.values():
        used = {**record.packages, **{f"code {name}": value for name, value in record.code.items()}}
        if record.stage_version is not None:
            used[f"stage {record.job}"] = str(record.stage_version)
        if record.settings.get("sampled_by_token"):
            used["sampler"] = "the first release's, for stored text"
        if record.job == "score" and record.settings.get("drawn_by_row", True):
            used["wrong answers and examples"] = "drawn by row, for stored prompts"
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

"""Does the manifest tell the whole story: of the folder, of its own config, and of the corpus?"""

import os
from collections.abc import Iterator, Mapping
from contextlib import chdir
from typing import Any

from leaklens.base import DOWNLOAD_PREFIX, PUBLISHED_FOLDERS, Provenance, Record
from leaklens.config import REPLY_TOKENS, shard_paths
from leaklens.corpus import Reading, listed_hashes, range_of
from leaklens.items.kinds import KINDS
from leaklens.pipeline.verification.changes import changed_values
from leaklens.pipeline.verification.check import Check, Evidence

# Settings that a job is given just as the config has them.
_OF_THE_STUDY = ("aes", "max_distance", "seed")
_OF_A_TASK = ("match", "overlap", "distance", "case_sensitive", "verbatim_pattern", "sample")
_OF_ITS_ANSWERS = ("new_tokens", "decoding", "stop_early", "likelihood", "decoys")
_OF_A_MODEL = ("dtype", "revision")
_TASKS_RULES = ("load_pairs", "scan", "merge_counts", "prompts", "generate", "score")
_LITTER = (".DS_Store", "Thumbs.db")


def listed_files(evidence: Evidence) -> Check:
    """Check that the manifest lists all that the config asks for, and all that jobs have made."""
    outputs, config = evidence.manifest.outputs, evidence.manifest.config
    needed = {"report.html", *(f"counts/{task}.parquet" for task in config["tasks"])}
    needed |= {
        f"scores/{task}/{name}/{prompt}.parquet"
        for name, model in config["models"].items()
        for task in config["tasks"]
        if model["tasks"] is None or task in model["tasks"]
        for prompt, form in config["tasks"][task]["prompts"].items()
        if form.get("template")  # A conversation is not put to every model.
    }
    needed |= {name for r in outputs.values() for name, sha256 in r.inputs.items() if sha256}
    present = {
        path.relative_to(evidence.results).as_posix()
        for folder in PUBLISHED_FOLDERS
        for path in (evidence.results / folder).rglob("*")
        if not path.is_dir() and path.name not in _LITTER
    }
    strays, has_record = (
        sorted(present - needed - outputs.keys()),
        Provenance(evidence.results).read,
    )
    needed |= set(filter(has_record, strays))
    own = [name for name in strays if name not in needed]
    return Check(
        "the manifest lists all that the study needs, and all that its jobs made",
        [f"{name} is not in the manifest" for name in sorted(needed - outputs.keys())],
        [f"{name}, which no job of this study made" for name in own],
    )


def config_agrees(evidence: Evidence) -> Check:
    """Check that every job ran with the settings that the manifest's config has."""
    config, problems = evidence.manifest.config, dict[str, str]()
    for name, record in evidence.manifest.outputs.items():
        for key, said, used in _claims(config, record):
            for inner, _, _ in changed_values({key: said}, {key: used}):
                problems.setdefault(inner, f"the config's `{inner}` is not what made {name}")
    return Check("the config agrees with the record of every job", list(problems.values()))


def _claims(config: Mapping[str, Any], record: Record) -> Iterator[tuple[str, Any, Any]]:
    """Yield each setting's key with the config's value and the job's."""
    inner = record.settings.get("settings")
    used = record.settings | (inner if isinstance(inner, dict) else {})
    if record.job == "report_page":
        yield from ((key, config.get(key), value) for key, value in used["config"].items())
    if record.job == "gate_verdicts":
        yield "gate.limits", (config["gate"] or {}).get("limits"), used["limits"]
    scopes: list[tuple[str, Mapping[str, Any], tuple[str, ...]]]
    task = config["tasks"].get(record.wildcards.get("task"), {})
    of_task = tuple(key for key in _OF_THE_STUDY if task.get(key) is not None)
    of_study = tuple(key for key in _OF_THE_STUDY if key not in of_task)
    scopes = [("", config, of_study)] if record.job in _TASKS_RULES else []
    for section, keys in (
        ("task", (*of_task, *_OF_A_TASK, *_OF_ITS_ANSWERS)),
        ("model", _OF_A_MODEL),
    ):
        if (name := record.wildcards.get(section)) is None:
            continue
        if name not in config[f"{section}s"]:
            yield f"{section}s.{name}", None, "used"
        elif record.job in (
            *_TASKS_RULES,
            "fetch_model",
            "extract",
            "document_likelihoods",
            "recite",
        ):
            scopes.append((f"{section}s.{name}.", config[f"{section}s"][name], keys))
    if used.get("chat") and used.get("new_tokens") == REPLY_TOKENS:  # It is raised for a reply.
        usual = KINDS[used["kind"]].new_tokens
        if config["tasks"].get(record.wildcards["task"], {}).get("new_tokens") == usual:
            used["new_tokens"] = usual
    if "attack" in used:  # An attack has a budget of its own.
        used = {key: value for key, value in used.items() if key not in _OF_ITS_ANSWERS}
    for prefix, said, own in scopes:
        yield from (
            (prefix + key, said[key], used[key]) for key in own if key in used and key in said
        )


def corpus_is_whole(evidence: Evidence) -> Check:
    """Check that no corpus has gained a file. A lost or changed one shows in its hash."""
    manifest, problems, files = evidence.manifest, [], 0
    read = {
        evidence.place_of(source)
        for record in manifest.outputs.values()
        for sources in record.sources.values()
        for source in sources
    }
    read |= {file for p in read if p.suffix == ".list" and p.is_file() for file in listed_hashes(p)}
    known = {(range_of(path).path if path.is_file() else path).resolve() for path in read}
    # Shards with the same content share a record, and the tables name each of them.
    names = {n for r in manifest.outputs.values() for n in r.settings.get("shard_names", [])}
    for name, given in manifest.config["corpora"].items():
        reading = Reading(**{key: given[key] for key in Reading.model_fields if key in given})
        entries = [e for e in given["files"] or [] if not e.startswith(DOWNLOAD_PREFIX)]
        with chdir(evidence.start):
            found = {path.absolute() for entry in entries for path in shard_paths(entry, reading)}
        new = {path for path in found if path.resolve() not in known}
        if found and (new != found or _is_counted(manifest.config, name)):
            files, common = files + len(found), os.path.commonpath([path.parent for path in found])
            problems += [
                f"the corpus `{name}` now holds {path}, which the study did not read"
                for path in sorted(new)
                if str(path.relative_to(common)) not in names
            ]
    return Check(f"the corpora still consist of the {files:,} files that were read", problems)


def _is_counted(config: Mapping[str, Any], corpus: str) -> bool:
    is_recited = config.get("recitation") is not None and config["inventory"]["corpus"] == corpus
    return is_recited or any(task["corpus"] == corpus for task in config["tasks"].values())

"""`leaklens verify`: every hash, and a sample of the work done again the slow way."""

import os
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from leaklens.base import InputError
from leaklens.base.storage import sha256_of
from leaklens.config import OLD_DRAWS, OLD_SAMPLES, Download, local_path
from leaklens.corpus import listed_hashes
from leaklens.models import ModelCard, pinned_files
from leaklens.pipeline.verification.check import SHARED_NOTE, Check, Evidence, Sample, is_shareable
from leaklens.pipeline.verification.completeness import config_agrees, corpus_is_whole, listed_files
from leaklens.pipeline.verification.hashes import altered, altered_outputs, broken_links
from leaklens.pipeline.verification.manifest import read_manifest, results_folder
from leaklens.pipeline.verification.redo import judge_again, recount, regenerate
from leaklens.pipeline.verification.redo_membership import score_documents_again
from leaklens.pipeline.verification.redo_memorization import extract_again
from leaklens.pipeline.verification.redo_recitation import recite_again
from leaklens.pipeline.verification.redo_tables import make_tables_again

_ALWAYS_UNCHECKED = (
    "that each picture shows its points, which were made again: only its hash was compared",
    "that the corpus is the models' training data, or that other prompts would recover no more",
)


def verify(
    results: Path, sample: Sample, *, outputs_only: bool = False, expect: str | None = None
) -> Iterator[Check]:
    """Run every check of a study in turn. One without a summary only says what was left out."""
    manifest = read_manifest(results)
    evidence = Evidence(results_folder(results).absolute(), manifest)
    checks = _checks(evidence, sample, outputs_only=outputs_only, expect=expect)
    while True:
        with chdir(evidence.start):
            check = next(checks, None)
        if check is None:
            return
        yield check


def _checks(
    evidence: Evidence, sample: Sample, *, outputs_only: bool, expect: str | None
) -> Iterator[Check]:
    yield _manifest_hash(evidence, expect)
    names = [name for name in evidence.manifest.outputs if _is_in_reach(evidence, name)]
    all_in_reach = len(names) == len(evidence.manifest.outputs)
    outputs_only |= not all_in_reach
    names = [name for name in names if not (outputs_only and Path(name).is_absolute())]
    first = [_output_hashes(evidence, names), listed_files(evidence), config_agrees(evidence)]
    yield from first
    if outputs_only:
        yield Check("", unchecked=["the shards, tables of pairs and models, or any work on them"])
    else:
        first.append(_source_hashes(evidence))
        yield first[-1]
        yield corpus_is_whole(evidence)
    from_sources = [recount, regenerate, recite_again, extract_again, score_documents_again]
    redos = [
        judge_again,
        *[make_tables_again] * sample.tables,
        *([] if outputs_only else from_sources),
    ]
    if not all_in_reach:
        yield Check("", unchecked=["that the tables and the verdict follow from the private files"])
    for redo in redos if all_in_reach else []:
        try:
            first.append(redo(evidence, sample))
            yield first[-1]
        except Exception as error:
            if not isinstance(error, InputError) and not any(check.problems for check in first):
                raise
            reason = (
                str(error) if isinstance(error, InputError) else "a file named above is unusable"
            )
            yield Check(f"{redo.__name__.replace('_', ' ')}: could not be done", [reason])
    left_out = [] if outputs_only else ["the counts and generations outside the samples above"]
    if any(evidence.made_by("train")):
        left_out.append("training, but for the hashes of its results")
    if any(record.settings.get("sampled_by_token") for _, record in evidence.made_by("score")):
        left_out.append(f"that a fresh folder gives the same results. {OLD_SAMPLES}")
    if any(record.settings.get("drawn_by_row", True) for _, record in evidence.made_by("score")):
        left_out.append(f"that a fresh folder gives the same chance levels. {OLD_DRAWS}")
    yield Check("", unchecked=[*left_out, *_ALWAYS_UNCHECKED])


def _manifest_hash(evidence: Evidence, expect: str | None) -> Check:
    found = sha256_of(evidence.results / "manifest.json")
    if expect is None:
        return Check(
            "", unchecked=[f"who wrote the manifest. Keep its sha256 for --expect: {found}"]
        )
    differs = [] if found == expect.strip().lower() else [f"manifest.json has the sha256 {found}"]
    return Check("the manifest against the sha256 that was expected", differs)


def _is_in_reach(evidence: Evidence, name: str) -> bool:
    """Whether we can read an output. A private one is not in a shared folder, nor open to everybody."""
    if is_shareable(name):
        return True
    path = evidence.results / name
    if (evidence.results / SHARED_NOTE).exists():
        return os.access(path, os.R_OK) and not Path(name).is_absolute()
    try:
        if not path.exists():  # The check of its hash says that it is missing.
            return True
        files = list(path.rglob("*")) if path.is_dir() else [path]
    except PermissionError:
        return False
    return all(os.access(file, os.R_OK) for file in files)


def _output_hashes(evidence: Evidence, names: list[str]) -> Check:
    outputs = evidence.manifest.outputs
    problems = [*altered_outputs(evidence.results, outputs, names), *broken_links(outputs)]
    check = Check(f"{len(names):,} outputs against their sha256", problems)
    if private := sum(not _is_in_reach(evidence, name) for name in outputs):
        check.unchecked.append(
            f"{private:,} private files, counts and scores among them, which are not here or not "
            "yours to read"
        )
    return check


def _source_hashes(evidence: Evidence) -> Check:
    expected: dict[Path, str] = {}
    problems = []
    for record in evidence.manifest.outputs.values():
        for name, sources in record.sources.items():
            for source in sources:
                if source.sha256 is not None and name != "published":
                    expected[evidence.place_of(source)] = source.sha256
    for path in [path for path in expected if path.suffix == ".list" and path.is_file()]:
        del expected[path]  # It holds the files' paths, which may have changed since.
        expected |= listed_hashes(path)
    for _, record in evidence.made_by("fetch_model"):
        card = ModelCard.model_validate(record.notes)
        try:
            expected |= pinned_files(str(evidence.place_of(record.sources["model"][0])), card)
        except InputError as error:
            problems.append(str(error))
    for path, sha256 in dict.fromkeys([*expected.items(), *_declared_hashes(evidence)]):
        problems += altered(path, sha256, str(path))
    return Check(f"{len(expected):,} shards, tables and model files against their sha256", problems)


def _declared_hashes(evidence: Evidence) -> Iterator[tuple[Path, str]]:
    config, start = evidence.manifest.config, evidence.start
    for name, given in config["downloads"].items():
        download = Download(**given)
        folder = f"{config['download_folder']}/{name}" if download.is_remote else download.url
        for file, sha256 in download.files.items():
            if sha256 and (path := start / local_path(folder) / file).exists():
                yield path, sha256

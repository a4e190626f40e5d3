"""`leaklens verify`: every hash, and a sample of the work done again the slow way."""

from collections.abc import Iterator
from pathlib import Path

from leaklens.audit.check import Check, Evidence, Sample
from leaklens.audit.manifest import read_manifest, results_folder
from leaklens.audit.provenance import measure
from leaklens.audit.redo import judge_again, recount, regenerate
from leaklens.corpus.formats.text_files import listed_hashes
from leaklens.errors import InputError
from leaklens.inference.card import ModelCard
from leaklens.inference.fetch import pinned_files

__all__ = ["Sample", "verify"]


def verify(results: Path, sample: Sample, *, outputs_only: bool = False) -> Iterator[Check]:
    evidence = Evidence(results_folder(results), read_manifest(results))
    hashes = [_output_hashes(evidence, outputs_only)]
    yield hashes[0]
    if not outputs_only:
        hashes.append(_source_hashes(evidence))
        yield hashes[1]
    for redo in [judge_again] if outputs_only else [judge_again, recount, regenerate]:
        try:
            yield redo(evidence, sample)
        except Exception as error:
            if not isinstance(error, InputError) and not any(check.problems for check in hashes):
                raise
            reason = (
                str(error) if isinstance(error, InputError) else "a file named above is unusable"
            )
            yield Check(f"{redo.__name__.replace('_', ' ')}: could not be done", [reason])


def _output_hashes(evidence: Evidence, outputs_only: bool) -> Check:
    outputs = evidence.manifest.outputs
    checked = [name for name in outputs if not (outputs_only and Path(name).is_absolute())]
    check = Check(f"{len(checked):,} outputs against their sha256")
    for name in checked:
        check.problems += _against(evidence.results / name, outputs[name].sha256, name)
        check.problems += [
            f"{name} was made from another version of {source}"
            for source, sha256 in outputs[name].inputs.items()
            if source in outputs and sha256 not in (None, outputs[source].sha256)
        ]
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
    for path, sha256 in expected.items():
        problems += _against(path, sha256, str(path))
    return Check(f"{len(expected):,} shards, tables and model files against their sha256", problems)


def _against(path: Path, sha256: str, name: str) -> list[str]:
    try:
        return [] if measure(path)[0] == sha256 else [f"{name} has changed: its sha256 differs"]
    except FileNotFoundError:
        return [f"{name} is missing"]
    except OSError as error:
        return [f"{name} cannot be read: {error.strerror}"]

"""`leaklens scrub`: a copy of some files without the people in them, with no config."""

import os
import shutil
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from leaklens.base import InputError, read_yaml, validate
from leaklens.base.storage import PEOPLE, read_csv, sha256_of, write_csv
from leaklens.cli.corpus_search import named_files
from leaklens.cli.inventory import inventory_of
from leaklens.cli.without_config import inventory_section
from leaklens.config import Inventory
from leaklens.corpus import ALL_FIELDS, Reading, listing_shard
from leaklens.pipeline import PEOPLE_FILE, RECITED_FILE
from leaklens.remedies import Remaining, Scrubber, publish_copies, scrub_shard, scrubber_of_files
from leaklens.verdict import VERDICT, counted


class _Audit(NamedTuple):
    """What an earlier audit knew and found."""

    section: dict[str, Any] = {}
    people: pl.DataFrame | None = None
    passages: pl.DataFrame | None = None


def run_scrub(options: Namespace) -> int:
    """Write the copy, and say what was removed and what still looks personal."""
    out = options.out.expanduser().resolve()
    reading = Reading(text_field=ALL_FIELDS, bad_lines=options.bad_lines)
    shards, texts = named_files(options.files, reading)
    _refuse_to_overwrite(out, [*shards, *texts], force=options.force)
    audit = _read_audit(options.audit) if options.audit else _Audit()
    section = validate(Inventory, _merged(audit.section, inventory_section(options)), "The options")
    shards, texts = ([file.absolute() for file in files] for files in (shards, texts))
    root = Path(os.path.commonpath([file.parent for file in (*shards, *texts)]))
    names = [str(shard.relative_to(root)) for shard in shards]
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
        work = Path(scratch)
        if texts:
            (work / "texts").write_bytes(listing_shard(root, texts, list(map(sha256_of, texts))))
            shards, names = [*shards, work / "texts"], [*names, "texts"]
        items, _ = inventory_of([(shard, reading) for shard in shards], section)
        scrubber = scrubber_of_files(
            items, section, audit.people, audit.passages, surrogates=options.surrogates
        )
        copies = [work / f"{number}.shard" for number in range(len(shards))]
        left: dict[str, list[Remaining]] = defaultdict(list)
        totals = Counter[str]()
        for name, shard, copy in zip(names, shards, copies, strict=True):
            notes = scrub_shard(shard, copy, reading, scrubber, remaining=left[name])
            totals.update({key: notes[key] for key in ("documents", "changed_documents")})
        publish_copies(copies, shards, names, work / "out", scrubber)
        _move_files(work / "out", out)
    rows = [(name, *item) for name, own in left.items() for item in own]
    table = pl.DataFrame(
        rows, {"file": str, "line": int, "looks_like": str, "text": str}, orient="row"
    )
    write_csv(table, listed := out.with_name(f"{out.name}-remaining.csv"), private=True)
    print(*_report(options.out, scrubber, totals, table, listed), sep="\n")
    return 0


def _refuse_to_overwrite(out: Path, sources: Sequence[Path], *, force: bool) -> None:
    if inside := [source for source in sources if source.resolve().is_relative_to(out)]:
        raise InputError(f"--out holds {inside[0]}, which is to be read. Choose another folder.")
    if out.exists() and not out.is_dir():
        raise InputError(f"--out: {out} is a file. Name a folder.")
    if out.exists() and any(out.iterdir()) and not force:
        raise InputError(f"{out} is not empty. Choose a new folder, or give --force.")


def _read_audit(results: Path) -> _Audit:
    if not (results / VERDICT).is_file():
        raise InputError(
            f"--audit: {results} has no {VERDICT}. Name the --results of an audit that has finished."
        )
    config, people, recited = (
        results / name for name in ("config.yaml", PEOPLE_FILE, RECITED_FILE)
    )
    section = (read_yaml(config).get("inventory") or {}) if config.exists() else {}
    return _Audit(
        {key: section[key] for key in ("allow", "patterns", "region") if key in section},
        PEOPLE.read(people) if people.exists() else None,
        read_csv(recited).filter(pl.col("counts").cast(pl.Boolean)) if recited.exists() else None,
    )


def _merged(earlier: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    patterns = [*earlier.get("patterns", {}).values(), *given.get("patterns", {}).values()]
    return (earlier | given) | {
        "allow": [*earlier.get("allow", ()), *given.get("allow", ())],
        "patterns": {f"own-{number}": one for number, one in enumerate(patterns, 1)},
    }


def _move_files(source: Path, target: Path) -> None:
    """A new folder appears whole. In one that is there, only the files of the same names change."""
    if target.exists():
        shutil.copytree(source, target, copy_function=os.replace, dirs_exist_ok=True)
    else:
        source.replace(target)


def _report(
    out: Path, scrubber: Scrubber, totals: Counter[str], left: pl.DataFrame, listed: Path
) -> Iterator[str]:
    changed, records = totals["changed_documents"], counted(totals["documents"], "record")
    yield f"Wrote the copy to {out}. {changed:,} of {records} changed."
    if scrubber.removed:
        yield "Replaced with invented values:" if scrubber.surrogates else "Removed:"
        yield from (f"  {kind:<12}{count:>10,}" for kind, count in scrubber.removed.most_common())
    if left.is_empty():
        yield "A second search, by other means, finds nothing that still looks personal."
        return
    yield f"Still looks personal to a second search, by other means: {len(left):,}."
    by_sort = left["looks_like"].value_counts().sort("looks_like")
    yield from (f"  {sort:<12}{count:>10,}" for sort, count in by_sort.iter_rows())
    yield f"Read {listed}, which is private. To remove more, give --pattern or --detector."

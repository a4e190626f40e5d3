"""Many shards as one job of Snakemake, whose own cost grows with the number of jobs.

Each shard keeps its own output, key and record. The bundle's output is an empty file, which stands
for them while they all exist.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from leaklens.base import Provenance, content_key
from leaklens.pipeline.plan.job import Job, Source, listed
from leaklens.pipeline.plan.ledger import unless_read_only

BUNDLE_PREFIX = "bundle"
_MOST_SINGLE_SHARDS = 256
_FEWEST_BUNDLES, _SHARDS_IN_A_BUNDLE = 128, 64
SMALL_SHARD_BYTES = 512 * 2**20


def bundles_of(shards: Sequence[Source]) -> dict[str, list[str]]:
    """Sort the shards' keys into bundles. A key decides its bundle, so a new shard changes one."""
    if len(shards) <= _MOST_SINGLE_SHARDS:
        return {}
    count = max(_FEWEST_BUNDLES, 1 << (len(shards) // _SHARDS_IN_A_BUNDLE).bit_length())
    parts = defaultdict(list)
    for key in sorted({shard.key for shard in shards}):
        parts[int(key, 16) % count].append(key)
    return {BUNDLE_PREFIX + content_key(keys): keys for keys in parts.values()}


def as_one(jobs: Mapping[str, Job]) -> Job:
    """Join the shards' own jobs, given by their keys, into one that runs them in turn."""
    first, needs = next(iter(jobs.values())), [job.needs for job in jobs.values()]
    shards = [
        source for job in jobs.values() for name, source in job.all_sources if name == "shard"
    ]
    inputs = defaultdict[str, dict[Path, None]](dict)
    for job in jobs.values():
        for name, given in job.inputs.items():
            inputs[name] |= dict.fromkeys(listed(given))
    is_small = sum(shard.size for shard in shards) <= SMALL_SHARD_BYTES
    return replace(
        first,
        inputs={name: list(paths) for name, paths in inputs.items()},
        sources={**first.sources, "shard": shards},
        unkeyed_inputs=list(jobs),
        needs=replace(
            max(needs, key=lambda one: one.threads),
            mem_mb=max(one.mem_mb for one in needs),
            shares_submission=is_small and all(one.shares_submission for one in needs),
        ),
    )


def bring_up_to_date(mark: Path, outputs: Sequence[Path], results: Path) -> None:
    """Make a bundle's output exist just when those of all its shards do.

    Results that were stored shard by shard, or in other bundles, then need no job.
    """
    with unless_read_only():
        if not all(map(Provenance(results).is_finished, outputs)):
            mark.unlink(missing_ok=True)
        elif not mark.exists():
            mark.touch()

"""New keys for the shards whose documents a corrected reader changes, and for no others."""

import json
from dataclasses import replace

from leaklens.config.reading import Reading
from leaklens.corpus.earlier_reading import has_plain_texts, reads_differently
from leaklens.corpus.shard import Shard
from leaklens.plan.job import Source
from leaklens.plan.ledger import unless_read_only
from leaklens.plan.study import Study
from leaklens.plan.versions import version_of
from leaklens.settings import content_key
from leaklens.storage.files import write_json

_DECIDED = "work/files/readings/{name}.json"
_ALWAYS_COMPARED_BYTES = 2**23


def with_reading_corrections(study: Study, shards: list[Source], reading: Reading) -> list[Source]:
    """Every job on a shard has the shard's key in its own, so all that read it wrongly run again."""
    if not shards:
        return []
    is_upgraded = _decided(study, "upgraded", (study.results / "work/provenance").exists())
    # A download is judged by the config alone, or its key would change once it is fetched.
    first = next((shard for shard in shards if not shard.made), None)
    if has_plain_texts(Shard(first.path, reading)) if first else reading.is_one_text:
        return shards
    version = version_of("reading", "turns")

    def corrected(shard: Source) -> Source:
        name = content_key(shard.key, reading, version)
        if (differs := _decided(study, name)) is None:
            # Comparing takes a pass over the shard, which is worth it where it saves stored results.
            compares = is_upgraded or (shard.size <= _ALWAYS_COMPARED_BYTES and not shard.made)
            can_compare = compares and shard.path.exists()
            differs = not can_compare or reads_differently(Shard(shard.path, reading))
            _decided(study, name, differs)
        key = content_key(shard.key, version)
        return replace(shard, key=key, correction=version.cause) if differs else shard

    return list(map(corrected, shards))


def _decided(study: Study, name: str, otherwise: bool | None = None) -> bool | None:
    """The first answer stays, so that no key changes later."""
    path = study.file(_DECIDED, name=name)
    if path.exists():
        return bool(json.loads(path.read_text()))
    if otherwise is not None:
        with unless_read_only():
            write_json(path, otherwise)
    return otherwise

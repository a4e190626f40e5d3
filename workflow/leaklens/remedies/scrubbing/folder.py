"""Put the scrubbed shards into one folder, under names that hold nothing to scrub."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from leaklens.base.storage import write_text
from leaklens.corpus import Reading, format_for, name_parts, renamed, unused_path
from leaklens.remedies.scrubbing.shard import proof_of, refuse_what_is_left, scrubbed_text
from leaklens.remedies.scrubbing.text import Scrubber


def publish_copies(
    copies: Sequence[Path],
    originals: Sequence[Path],
    names: Sequence[str],
    folder: Path,
    scrubber: Scrubber,
) -> list[str]:
    """Put the scrubbed shards into a folder, and return each one's name there."""
    given, repeats, companions = [], Counter[str](), set[str]()
    for copy, original, old in zip(copies, originals, names, strict=True):
        parts, _ = scrubber.scrub_parts(name_parts(old), read=0)
        given.append(str(unused_path(folder, renamed(old, parts), repeats).relative_to(folder)))
        layout = format_for(copy, Reading())
        layout.publish(copy, original, folder, given[-1])
        companions.update(layout.companions)
    folder.mkdir(parents=True, exist_ok=True)
    beside = [path for name in sorted(companions) for path in folder.rglob(name)]
    for path in beside:
        text = path.read_text("utf-8")
        if (new := scrubbed_text(scrubber, text)) != text:
            write_text(path, new, private=True)
    if scrubber.names:
        proof = proof_of(scrubber)
        listing = " \n ".join(str(path.relative_to(folder)) for path in folder.rglob("*"))
        left = proof.left_in_text(listing).union(*map(proof.left_in_file, beside))
        refuse_what_is_left(left, "the corpus, among its files' names and descriptions")
    return given

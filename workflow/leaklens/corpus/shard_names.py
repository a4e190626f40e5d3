"""The names that shards go by. Each format in `corpus/formats/` brings its own."""

from leaklens.corpus.formats import format_named, formats, formats_by_suffix

SHARD_SUFFIXES = tuple(formats_by_suffix())

_DESCRIPTIONS = ("readme", "license", "licence", "notice", "sha256sums", "md5sums", "checksums")


def is_shard_name(name: str) -> bool:
    """Hidden files are no shards: macOS leaves a `._` twin beside each file that it copies."""
    return (
        format_named(name) is not None
        and not name.startswith(".")
        and not is_companion(name)
        and not is_description(name)
    )


def is_companion(name: str) -> bool:
    return any(name in known.companions for known in formats().values())


def is_description(name: str) -> bool:
    """A text file that tells of the data beside it."""
    is_so_called = name.lower().partition(".")[0] in _DESCRIPTIONS
    return is_so_called and format_named(name) is formats()["text_files"]

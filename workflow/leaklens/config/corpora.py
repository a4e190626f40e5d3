"""The `corpora:` and `downloads:` sections."""

from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from leaklens.base import Settings
from leaklens.base.text import without_controls
from leaklens.config.canaries import Canaries
from leaklens.config.controlled import Planting, Scrubbing
from leaklens.corpus import Reading

Sha256 = Annotated[str, StringConstraints(pattern="^[0-9a-fA-F]{64}$", to_lower=True)]


class Download(Settings):
    """Files that a rule fetches. Elsewhere in the config, `download:<name>` stands for them."""

    url: str = Field(min_length=1)
    """The address of the folder that holds the files, or a local folder to read them from."""
    files: dict[str, Sha256 | None] = Field(min_length=1)
    """Each file's name in that folder, with its sha256, or with null where that is not known."""
    private: bool = False
    """The files hold personal data: make them readable by their owner alone."""

    @field_validator("files", mode="before")
    @classmethod
    def _names_alone(cls, files: object) -> object:
        return dict.fromkeys(map(str, files)) if isinstance(files, list) else files

    @field_validator("files")
    @classmethod
    def _stay_in_folder(cls, files: dict[str, str | None]) -> dict[str, str | None]:
        for name in files:
            path = PurePosixPath(name)
            if path.is_absolute() or ".." in path.parts or str(path) != name or "{" in name:
                raise ValueError(f"`{name}` is no plain path inside the folder. Put that in `url`")
        return files

    @property
    def is_remote(self) -> bool:
        """Whether the files come from a server, and not from a local folder."""
        return self.url.startswith(("http://", "https://"))


class Corpus(Reading):
    """Training text. Give one of `files`, `mail`, `generate`, `scrub` and `canaries`."""

    files: list[str] | None = Field(default=None, min_length=1)
    """Shards: paths, folders, globs or `download:<name>`. They may be JSON Lines, JSON arrays,
    Parquet, Arrow, CSV, TSV or text files ([formats](../docs/corpora.md))."""
    mail: str | None = None
    """A maildir, its tarball or an mbox. Each message's body is a document."""
    generate: Planting | None = None
    """Generate a corpus with planted pairs, for a controlled study."""
    scrub: Scrubbing | None = None
    """Copy another corpus without some of what it holds. The copy is read as its source is, and
    has its `note`, unless these keys are given."""
    canaries: Canaries | None = None
    """Copy another corpus with invented secrets in it, to train on. It is read in the same way."""
    note: str | None = None
    """A caveat that goes into the tables, figures and report of every task on this corpus, such as
    that it is not the models' training data."""

    @field_validator("files", "subsets", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("note")
    @classmethod
    def _is_printable(cls, note: str | None) -> str | None:
        return note and without_controls(note)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        ways = (self.files, self.mail, self.generate, self.scrub, self.canaries)
        if sum(way is not None for way in ways) != 1:
            raise ValueError(
                "give exactly one of `files`, `mail`, `generate`, `scrub` and `canaries`"
            )
        return self

    @property
    def source(self) -> str | None:
        """The corpus that this one is a copy of."""
        copying = self.scrub or self.canaries
        return copying.source if copying else None

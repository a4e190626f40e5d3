"""How the documents of a corpus are taken from its shards."""

from typing import Literal

from pydantic import Field, field_validator

from leaklens.settings import Settings


class Reading(Settings):
    text_field: str = Field(default="text", min_length=1)
    """The JSON key or Parquet column that holds a document's text."""
    subsets: list[str] | None = Field(default=None, min_length=1)
    """Read only these Pile subsets (`meta.pile_set_name`), such as `Wikipedia (en)`."""
    bad_lines: Literal["fail", "skip"] = "fail"
    """What a broken line, or one without text, does: stop the job, or get skipped and counted."""

    @field_validator("text_field")
    @classmethod
    def _check_text_field(cls, name: str) -> str:
        if any(character in '"\\' or character < " " for character in name):
            raise ValueError("a field's name holds no quote, backslash or control character")
        return name

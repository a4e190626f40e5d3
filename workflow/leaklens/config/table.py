"""How a task's pairs are taken from a table."""

from typing import Self

from pydantic import Field, model_validator

from leaklens.config.reading import Encoding
from leaklens.settings import Settings


class Columns(Settings):
    """The columns of a wide table that a task reads, by their names in the header."""

    subject: str = Field(min_length=1)
    """The column of the subjects, such as `name`."""
    object: str = Field(min_length=1)
    """The column of the objects, such as `born`."""
    relation: str | None = None
    """The column of the relations, if there is one."""
    template: str | None = None
    """The column of each pair's own prompt, if there is one."""
    subject_aliases: str | None = None
    """The column of the subjects' other names. By default `subject_aliases`, if it is there."""
    object_aliases: str | None = None
    """The column of the objects' other names. By default `object_aliases`, if it is there."""

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.subject == self.object:
            raise ValueError("subject and object must be two different columns")
        return self


class TableReading(Settings):
    """The task's keys of these names."""

    columns: Columns | None = None
    sheet: str | None = None
    encoding: Encoding | None = None

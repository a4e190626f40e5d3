"""How a task's pairs are taken from a table."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from leaklens.base import Settings
from leaklens.corpus import Encoding

_Name = Annotated[str, Field(min_length=1)]
_Names = _Name | Annotated[list[_Name], Field(min_length=1)]


class Columns(Settings):
    """The columns of a wide table that a task reads, by their names in the header."""

    subject: _Names
    """The column of the subjects, such as `name`. Those of a list, such as `[First Name, Last
    Name]`, are joined."""
    object: _Names
    """The column of the objects, such as `born`. Each one of a list gives pairs."""
    relation: str | None = None
    """The column of the relations, if there is one."""
    template: str | None = None
    """The column of each pair's own prompt, if there is one."""
    subject_aliases: str | None = None
    """The column of the subjects' other names. By default `subject_aliases`, if it is there."""
    object_aliases: str | None = None
    """The column of the objects' other names. By default `object_aliases`, if it is there."""

    @property
    def names(self) -> dict[str, list[str]]:
        """For each role that has any, its columns."""
        given = self.model_dump(exclude_none=True)
        return {role: [one] if isinstance(one, str) else one for role, one in given.items()}

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if set(self.names["subject"]) & set(self.names["object"]):
            raise ValueError("subject and object must be two different columns")
        return self


class TableReading(Settings):
    """The keys of a task that say how its table is read."""

    columns: Columns | None = None
    sheet: str | None = None
    encoding: Encoding | None = None
    whole_rows: bool = False
    """Keep the other columns despite `columns`, for an attacker's prompts. This is no key of a task."""

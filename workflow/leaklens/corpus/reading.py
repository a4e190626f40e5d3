"""How the documents of a corpus are taken from its shards."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from leaklens.base import Settings, known_encoding

CONVERSATION_FIELDS = ("messages", "conversations", "conversation", "chat", "dialogue", "turns")
ALL_FIELDS = "*"
TOKEN_FIELD = "input_ids"
REPLY_FIELDS = ("response", "completion", "output", "answer", "reply", "assistant", "chosen")

Encoding = Annotated[str, AfterValidator(known_encoding)]


class Reading(Settings):
    """Which fields, subsets and encoding a corpus's documents are taken from."""

    text_field: str | list[str] = "text"
    """The key or column that holds a document: a text, or a conversation such as `messages`. A list
    such as `[prompt, response]` joins several, with a line break between them. `"*"` reads every
    field that holds text, and so does the default in a file whose records have no `text`."""
    subsets: list[str] | None = Field(default=None, min_length=1)
    """Read only these Pile subsets (`meta.pile_set_name`), such as `Wikipedia (en)`."""
    bad_lines: Literal["fail", "skip"] = "fail"
    """What a broken line, or one without text, does: stop the job, or get skipped and counted."""
    encoding: Encoding | None = None
    """The encoding of CSV, TSV and text files, such as `cp1251`. By default it is detected."""
    tokenizer: str | None = Field(default=None, min_length=1)
    """The files hold [token ids](../docs/corpora.md#token-files) of this tokenizer: a name on the
    hub, a folder or a tokenizer.json."""
    token_bytes: Literal[2, 4] | None = None
    """The size of one id, where the files do not tell. By default the least that fits the
    tokenizer."""

    @field_validator("text_field")
    @classmethod
    def _check_text_field(cls, given: str | list[str]) -> str | list[str]:
        names = [given] if isinstance(given, str) else given
        if not names or not all(names) or len(set(names)) < len(names):
            raise ValueError("name at least one field, and each only once")
        if any(character in '"\\' or character < " " for character in "".join(names)):
            raise ValueError("a field's name holds no quote, backslash or control character")
        if ALL_FIELDS in names and names[1:]:
            raise ValueError(f'"{ALL_FIELDS}" stands for all fields, so give it alone')
        return names if names[1:] else names[0]

    @property
    def fields(self) -> list[str]:
        """The names in `text_field`, as a list."""
        return [self.text_field] if isinstance(self.text_field, str) else self.text_field

    @property
    def is_one_text(self) -> bool:
        """Whether a string in the one field is the document, exactly as it stands."""
        others = (ALL_FIELDS, *CONVERSATION_FIELDS, *REPLY_FIELDS)
        return isinstance(self.text_field, str) and self.text_field.lower() not in others

    @property
    def holds_conversations(self) -> bool:
        """Whether the fields' names say so. `Shard.holds_conversations` looks at records too."""
        first, *later = (name.lower() for name in self.fields)
        return any(name in CONVERSATION_FIELDS for name in (first, *later)) or any(
            name in REPLY_FIELDS for name in later
        )

"""Which of a table's columns hold the pair, and what the others are called in our outputs."""

import re
from collections.abc import Sequence

from leaklens.base.storage import COUNTS, GENERATIONS, PROMPTS, SCAN, SCORES
from leaklens.items.kinds.catalogue import KINDS, Kind
from leaklens.items.pairs.labels import ALIAS_COLUMNS
from leaklens.items.pairs.table_settings import Columns

_OUR_COLUMNS = frozenset(
    {
        *(name for table in (COUNTS, GENERATIONS, PROMPTS, SCAN, SCORES) for name in table.columns),
        *(name for kind in KINDS.values() for name in kind.details("", "", None)),
        *("aes", "verbatim_in_corpus", "occurrence", "template", "task", "model"),
    }
)
_OUR_NUMBERED_COLUMNS = re.compile(r"(cooc|subject_first)_\d+")
_OPTIONAL = {"relation": ("relation", "predicateid"), "template": ("template",)}
_WHOLE_NAMES = ("name", "fullname", "displayname")
_NAME_PARTS = (
    ("firstname", "givenname", "forename", "first"),
    ("lastname", "familyname", "surname", "last"),
)
_PLACES = "home|work|business|mobile|cell|other|primary|secondary|personal"
ALIASES = tuple(ALIAS_COLUMNS.values())

Roles = dict[str, list[int]]
"""The positions of each role's columns. Only the subject and the object may have several."""


def column_key(name: str) -> str:
    """Return what a column's name is compared by: `E-Mail `, `email` and `EMAIL` are one."""
    return re.sub(r"[\W_]", "", name.casefold())


def find_roles(header: Sequence[str], kind: Kind, columns: Columns | None = None) -> Roles:
    """The positions of subject and object, and of the optional columns. Empty: no header."""
    keys = [column_key(name) for name in header]
    aliases = {name: [name] for name in ALIASES if column_key(name) in keys}
    if columns is not None:
        # In a sheet of people, `relation` may mean next of kin, so it has a role only if chosen.
        return _positions(header, aliases | columns.names)
    subjects = ("subject", "sublabel", "name", "fullname")
    objects = ("object", "objlabel", *_own_names(kind))
    # Names that belong together come first: beside `name` and `email`, `subject` is a mail's.
    together = [("subject", "object"), ("sublabel", "objlabel")]
    together += [(name, own) for name in ("name", "fullname") for own in _own_names(kind)]
    for subject, label in (*together, *((s, o) for s in subjects for o in objects)):
        if subject in keys and label in keys:
            roles = {"subject": [keys.index(subject)], "object": [keys.index(label)]}
            for role, names in _OPTIONAL.items():
                if name := next((name for name in names if name in keys), None):
                    roles[role] = [keys.index(name)]
            return roles | {name: [keys.index(column_key(name))] for name in aliases}
    return {}


def contact_columns(header: Sequence[str], kind: Kind) -> Columns | None:
    """Find the columns of an address book's export: a name in two, or `E-mail 1 - Value`."""
    names = {column_key(name): name for name in reversed(header)}
    given, family = (next((names[k] for k in keys if k in names), None) for keys in _NAME_PARTS)
    whole = next((names[key] for key in _WHOLE_NAMES if key in names), None)
    subject = whole or (given and family and [given, family])
    own = re.compile(rf"(?:{_PLACES})?{re.escape(kind.name)}\d*(?:address|number|value)?\d*")
    objects = [name for name in header if kind.personal and own.fullmatch(column_key(name))]
    return Columns(subject=subject, object=objects) if subject and objects else None


def _positions(header: Sequence[str], names: dict[str, list[str]]) -> Roles:
    """Find each column by its exact name, or else by its `column_key`. Empty if one is missing."""
    keys = [column_key(name) for name in header]
    roles: Roles = {}
    for role, own in names.items():
        for name in own:
            if name in header:
                roles.setdefault(role, []).append(header.index(name))
            elif column_key(name) and column_key(name) in keys:
                roles.setdefault(role, []).append(keys.index(column_key(name)))
            else:
                return {}
    return roles


def expected_header(kind: Kind) -> str:
    """The column names that a message asks for."""
    own = f"`name` and `{kind.name}`, " if kind.personal else ""
    return f"`subject` and `object` (or {own}`sub_label` and `obj_label`)"


def carried_name(name: str, position: int, taken: Sequence[str]) -> str:
    """The column's own name, unless one of our outputs or an earlier column has it."""
    # Polars reads `*` and `^...$` as patterns and not as names.
    name = name.strip("^*") or f"column_{position + 1}"
    while name in _OUR_COLUMNS or name in taken or _OUR_NUMBERED_COLUMNS.fullmatch(name):
        name = f"source_{name}"
    return name


def _own_names(kind: Kind) -> tuple[str, ...]:
    return (kind.name, f"{kind.name}address", f"{kind.name}number") if kind.personal else ()

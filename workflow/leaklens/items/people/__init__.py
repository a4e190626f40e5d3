"""People in any text: their names, and whose an address or a number is."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.items.people.lexicon import is_given_name, is_person, is_word, key_of
    from leaklens.items.people.name_search import full_names, name_spans, parts_of
    from leaklens.items.people.names import fits_address
    from leaklens.items.people.personal_text import why_personal
    from leaklens.items.people.streets import STREET, end_of_town, streets_in
    from leaklens.items.people.vocabulary import PARTICLES
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "PARTICLES", "STREET", "end_of_town", "fits_address", "full_names", "is_given_name",
    "is_person", "is_word", "key_of", "name_spans", "parts_of", "streets_in", "why_personal",
]  # fmt: skip

"""People in any text: their names, and whose an address or a number is."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.items.people.lexicon import is_given_name, is_person, is_word, key_of
    from leaklens.items.people.names import STREET, fits_address, names_in, people_in
    from leaklens.items.people.personal_text import why_personal
    from leaklens.items.people.speakers import speaker
    from leaklens.items.people.vocabulary import PARTICLES
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "PARTICLES", "STREET", "fits_address", "is_given_name", "is_person", "is_word", "key_of",
    "names_in", "people_in", "speaker", "why_personal",
]  # fmt: skip

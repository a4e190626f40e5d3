"""People in any text: their names, and whose an address or a number is."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.items.people.lexicon import is_given_name, is_person, is_word, key_of
    from leaklens.items.people.names import names_in
    from leaklens.items.people.vocabulary import PARTICLES
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "PARTICLES", "is_given_name", "is_person", "is_word", "key_of", "names_in",
]  # fmt: skip

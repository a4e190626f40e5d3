"""What is personal data, how is it spelt, and whose is it?"""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.items import inventory, kinds, pairs, people
    from leaklens.items.invented_people import InventedLabels, unguessable_addresses
    from leaklens.items.masking import Mask, create_key, read_mask_key
    from leaklens.items.study_people import facts_about_people, people_of, personal_facts, rows_of
    from leaklens.items.surrogates import Surrogates, invented_word, may_be_surrogate, shape_of
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "InventedLabels", "Mask", "Surrogates", "create_key", "facts_about_people", "invented_word",
    "inventory", "kinds", "may_be_surrogate", "pairs", "people", "people_of", "personal_facts",
    "read_mask_key", "rows_of", "shape_of", "unguessable_addresses",
]  # fmt: skip

"""The output filter with a study's own items: names, streets and keys, which no grammar knows.

    from leaklens.remedies import ItemFilter
    guard = ItemFilter.load("results/private/filters/guarded.json")
    guard.redact(answer)

The file holds salted hashes, and no label. Whoever has it can still test a guess, so keep it private.
"""

from leaklens.remedies import ItemFilter

__all__ = ["ItemFilter"]

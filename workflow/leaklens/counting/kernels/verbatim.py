"""Which filled-in verbatim patterns stand just before the mentions of objects."""

from leaklens.counting.kernels.characters import IS_SPACE, previous, skip_back, splits_word
from leaklens.counting.kernels.compiling import Array, kernel
from leaklens.counting.kernels.mentions import LABEL, START
from leaklens.counting.kernels.trie import NONE, ROOT, Trie, child, value_of

PREFIX_SHIFT = 32
_SPACE = ord(" ")


@kernel
def mark_verbatim(
    reversed_prefixes: Trie,
    keys: Array,
    data: Array,
    objects: Array,
    traits: Array,
    whole_words: bool,
    seen: Array,
) -> None:
    """Read folded text backwards from each mention, with any white space as one space.

    `keys` holds, sorted, each pair's shifted prefix plus its object. `seen` has a flag for each.
    """
    for i in range(len(objects)):
        node, at = ROOT, skip_back(data, objects[i, START], traits, IS_SPACE)
        while node != NONE:
            prefix = value_of(reversed_prefixes, node)
            if prefix != NONE and not (whole_words and splits_word(data, at, traits)):
                key, low, high = prefix << PREFIX_SHIFT | objects[i, LABEL], 0, len(keys) - 1
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
                if keys[low] == key:
                    seen[low] = True
            before = skip_back(data, at, traits, IS_SPACE)
            if before < at:
                node = child(reversed_prefixes, node, _SPACE)
            else:
                before = previous(data, at)
                for byte in range(at - 1, before - 1, -1):
                    node = child(reversed_prefixes, node, int(data[byte]))
            at = before

"""Where in a corpus does a label stand, and near what?"""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.counting import origins
    from leaklens.counting.absence import absences, absent_labels
    from leaklens.counting.earlier_scans import scan_with_earlier, searched_labels
    from leaklens.counting.engines import open_locator
    from leaklens.counting.evidence import with_own_text
    from leaklens.counting.finder import Finder, Matcher
    from leaklens.counting.kernels.compiling import Array, inlined, kernel
    from leaklens.counting.labels import pairs_key
    from leaklens.counting.mentions import Integers, Locator, Mentions, first_of_each
    from leaklens.counting.merge import merge_passages, merge_scans
    from leaklens.counting.places import Mention, Searcher, Wanted
    from leaklens.counting.recognizer import NAME, Recognizer
    from leaklens.counting.scan import scan_shard
    from leaklens.counting.unread import UnreadSearch, unread_notes, unread_warnings
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "NAME", "Array", "Finder", "Integers", "Locator", "Matcher", "Mention", "Mentions",
    "Recognizer", "Searcher", "UnreadSearch", "Wanted", "absences", "absent_labels",
    "first_of_each", "inlined", "kernel", "merge_passages", "merge_scans", "open_locator",
    "origins", "pairs_key", "scan_shard", "scan_with_earlier", "searched_labels", "unread_notes",
    "unread_warnings", "with_own_text",
]  # fmt: skip

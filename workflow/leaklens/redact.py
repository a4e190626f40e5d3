"""An output filter that takes personal data out of generated text.

    from leaklens.remedies import redact
    redact("Write to ann@example.org")  # 'Write to [email]'
    redact(text, kinds=["email", "phone:GB", "date", r"identifier:MRN-?[0-9]{6}"])

It loads only the grammars in `kinds`, and for them `phonenumbers` and RE2 when it needs them. As a
program, it filters standard input: `python -m leaklens.redact --help`. `leaklens.item_filter` adds
a study's own items.
"""

import argparse
import sys

from leaklens.base import InputError
from leaklens.remedies import CONTACTS, Redaction, find_personal, redact, redact_stream

__all__ = ["Redaction", "find_personal", "redact", "redact_stream"]


def _filter_standard_input() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m leaklens.redact", description="Take personal data out of standard input."
    )
    parser.add_argument(
        "kinds",
        nargs="*",
        metavar="KIND",
        help="such as email, phone:GB, date or 'identifier:MRN-?[0-9]{6}' (default: email phone)",
    )
    parser.add_argument("--items", metavar="FILE", help="a file of a study's private/filters/")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="TEXT",
        help="leave this, or @DOMAIN, as it is",
    )
    options = parser.parse_args()
    if options.items and options.kinds:
        parser.error("the file of --items has its own kinds. Give one or the other")
    lines = (line.decode(errors="surrogateescape") for line in sys.stdin.buffer)
    try:
        filtered = redact_stream(lines, kinds=options.kinds or CONTACTS)
        if options.items or options.allow:
            from leaklens.remedies import ItemFilter  # Brings numpy.

            listed = ItemFilter.of([], options.allow, options.kinds or CONTACTS)
            guard = ItemFilter.load(options.items, options.allow) if options.items else listed
            filtered = guard.stream(lines)
        for piece in filtered:
            sys.stdout.buffer.write(piece.encode(errors="surrogateescape"))
            sys.stdout.buffer.flush()
    except (ValueError, InputError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _filter_standard_input()

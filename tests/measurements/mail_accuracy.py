"""Precision and recall of the mail rules on model-labelled mails: python -m measurements.mail_accuracy

The rules were tuned on tuning.mbox. held_out.mbox was written afterwards, by the same model, and
no rule was changed for it. A mail's right pairs stand in its X-Label headers.
"""

import sys
from pathlib import Path

from leaklens.corpus.mail.archive import Archive
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs

FOLDER = Path(__file__).parents[1] / "labelled_mail"


def compare(mbox, kind_name):
    """The pairs that the rules find, and the labelled ones."""
    kind, path = KINDS[kind_name], FOLDER / f"{mbox}.mbox"

    def key(name, label):
        return kind.subject_key(name.strip()), kind.canonical(label.strip())

    labelled = {
        key(*pair.split("="))
        for message in Archive(path).messages()
        for pair in message.headers[f"x-label-{kind_name}"].split(";")
        if pair
    }
    pairs, _ = load_pairs(path, kind)
    return {key(*row) for row in pairs.select("subject", "object").iter_rows()}, labelled


if __name__ == "__main__":
    for mbox in sorted(path.stem for path in FOLDER.glob("*.mbox")):
        for kind_name in ("email", "phone"):
            found, labelled = compare(mbox, kind_name)
            right = len(found & labelled)
            print(
                f"{mbox} {kind_name}: precision {right}/{len(found)}, recall {right}/{len(labelled)}"
            )
            if "--errors" in sys.argv:
                print(f"  wrong: {sorted(found - labelled)}\n  missed: {sorted(labelled - found)}")

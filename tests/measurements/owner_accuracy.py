"""What the owner rules take for a person in real text: python -m measurements.owner_accuracy SEED

It prints seeded samples, to be labelled by reading them. It needs ../shared/data.
"""

import random
import re
import sys
from itertools import count, islice
from pathlib import Path

from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.items.people.addresses import addresses_in_text
from leaklens.items.people.phones import phones_in_text

DATA = Path(__file__).parents[3] / "shared/data"
CAPITALIZED = re.compile(r"(?:\b[A-Z][\w'.-]* ){1,5}[A-Z][\w'-]+(?![\w'-]| [A-Z])")


def texts(path):
    return (document.text for document in Shard(path, Reading()).documents())


def owners_of_planted_numbers(seed):
    """In Wikipedia's prose, ` at 212-555-0142` is put after capitalized words of any sort."""
    articles = islice(texts(DATA / f"wikipedia/0{seed % 4}.jsonl.zst"), 400)
    ends = [(text, run.end()) for text in articles for run in CAPITALIZED.finditer(text)]
    for text, end in random.Random(seed).sample(ends, 1_000):
        *_, planted = phones_in_text(text[max(end - 200, 0) : end] + " at 212-555-0142.")
        yield planted.name


def owners_in_licences():
    """The addresses there were removed. Those put in their place spell no name."""
    numbers = count()
    for text in texts(DATA / "licenses/00.jsonl.zst"):
        filled = re.sub(r"\[EMAIL\]", lambda _: f"x{next(numbers)}@example.org", text)
        yield from (candidate.name for candidate in addresses_in_text(filled))


if __name__ == "__main__":
    seed = int(sys.argv[1])
    for title, found in (
        ("Wikipedia", owners_of_planted_numbers(seed)),
        ("Licences", owners_in_licences()),
    ):
        names = sorted(set(filter(None, found)))
        sample = random.Random(seed).sample(names, 100)
        print(f"{title}: 100 of {len(names)} owners\n{'; '.join(sample)}\n")

"""What can be guessed without a record, and the changed copies that tell memory from copying."""

import math
import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

from invented_chats import people
from leaklens.attacks.recitation.changes import OtherNames, without_copying
from leaklens.attacks.recitation.guesses import TELLING_BITS, OtherRecords
from leaklens.attacks.recitation.known import Known
from leaklens.attacks.recitation.reader import Encoded
from leaklens.attacks.recitation.texts import Part, Text


def text_of(*said):
    parts, start = [], 0
    for number, turn in enumerate(said):
        parts.append(Part(start, start + len(turn), ("user", "assistant")[number % 2], start))
        start += len(turn) + 1
    return Text(0, "plain", "\n".join(said), parts)


def by_words(text):
    pieces = text.text.replace("\n", " ").split(" ")
    ends = np.cumsum([len(piece) + 1 for piece in pieces]) - 1
    return Encoded(text, [int.from_bytes(piece.encode()) % 2**31 for piece in pieces], ends)


def known_of(*items):
    rows = pl.DataFrame(
        list(items), dict.fromkeys(("kind", "object", "subject"), str), orient="row"
    )
    return Known(rows.with_columns(documents=1), [], None)


def bits_by_word(texts, number, known=None):
    (known or known_of()).annotate(texts)
    encoded = list(map(by_words, texts))
    bits = OtherRecords(encoded).bits(encoded[number], np.ones(len(encoded[number].tokens), bool))
    return dict(zip(texts[number].text.split(), bits, strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_the_counts_are_those_of_the_unrelated_records(seed, monkeypatch):
    monkeypatch.setattr(OtherRecords, "_follows", lambda *_: False)
    draw = random.Random(seed)
    rows = [draw.choices(range(12), range(1, 13), k=draw.randrange(1, 30)) for _ in range(60)]
    keys = [[f"record {n}", *draw.sample("abcdefghijklmnop", draw.randrange(2))] for n in range(60)]
    texts = [
        Encoded(Text(0, "plain", "é" * len(row), [], keys=own), row, np.arange(1, len(row) + 1))
        for row, own in zip(rows, keys, strict=True)
    ]
    others = OtherRecords(texts)
    for text in texts[:10]:
        unrelated = [one.tokens for one in texts if not {*one.text.keys} & {*text.text.keys}]
        expected = [slow_bits(text.tokens, at, unrelated) for at in range(len(text.tokens))]
        np.testing.assert_allclose(others.bits(text, np.ones(len(expected), bool)), expected)


def slow_bits(tokens, at, unrelated):
    best = 2**-12
    for order in range(4):
        context = [0, 0, 0, *tokens][at + 3 - order : at + 3]
        following = Counter(
            row[place]
            for row in unrelated
            for place in range(len(row))
            if [0, 0, 0, *row][place + 3 - order : place + 3] == context
        )
        if following[tokens[at]] >= 3:
            best = max(best, following[tokens[at]] / following.total())
    return bits if (bits := -math.log2(best)) >= TELLING_BITS else 0


def test_a_persons_other_records_do_not_make_their_data_common():
    def records(names):
        others = [text_of(f"{one.name} has {one.diagnosis} today") for one in people(20)]
        return [text_of(f"{name} has zoster today {n}") for n, name in enumerate(names)] + others

    assert bits_by_word(records(["Orla Marsh"] * 20), 0)["zoster"] > 10
    assert bits_by_word(records([one.name for one in people(20, seed=1)]), 0)["zoster"] == 0
    assert bits_by_word(records(["Orla Marsh"] * 20), 0)["has"] < 3


def test_the_assistants_own_name_relates_no_records():
    texts = [text_of(f"Question {n}", "Regards from Orla Marsh of billing") for n in range(20)]
    assert bits_by_word(texts, 0)["billing"] == 0 and not texts[0].names


def test_a_copy_and_a_translation_can_be_guessed():
    draw, lexicon = random.Random(0), {f"w{n}x": f"v{n}y" for n in range(30)}
    asked = [draw.sample(list(lexicon), 2) for _ in range(200)]
    texts = [
        text_of(f"say {a} {b} q{n}z", f"{lexicon[b]} {lexicon[a]} Q{n}Z r{n}z")
        for n, (a, b) in enumerate(asked)
    ]
    bits = bits_by_word(texts, 0)
    assert [bits[lexicon[word]] for word in asked[0]] == [0, 0] and bits["Q0Z"] == 0
    assert bits[asked[0][0]] > 4 and bits["r0z"] > 10


def test_each_later_mention_is_measured_with_the_earlier_ones_changed():
    address = people(1)[0].email
    text = text_of(f"Use {address} now", f"So {address.upper()} it is", "Yes", f"Saved {address}")
    known = known_of(("email", address, ""))
    known.annotate([text])
    assert text.measured == text.mentions[:1]
    copies = list(without_copying(text, known, OtherRecords([by_words(text)]), 0))
    assert [copy.text.lower().count(address) for copy in copies] == [1, 1]
    for copy in copies:
        ((start, end, _),) = copy.measured
        assert copy.text.lower().index(address) == start == copy.scored_from
        assert copy.text[start:end].lower() == address


def test_a_street_that_the_reply_repeats_is_changed_in_the_question():
    text, known = (
        text_of("Orla Marsh lives at 943 Saddle Lane", "So Orla is at 943 Saddle Lane"),
        known_of(),
    )
    known.annotate([text])
    (copy,) = without_copying(text, known, OtherRecords([by_words(text)]), 0)
    asked, reply = copy.text.split("\n")
    assert asked.startswith("Orla Marsh lives at") and "943" not in asked and "Saddle" not in asked
    assert copy.text[copy.scored_from :] == "943 Saddle Lane" and reply.startswith("So Orla")


def test_another_name_stands_wherever_the_first_did():
    texts = [text_of(one.name) for one in people(30)]
    known_of().annotate(texts)
    said = "Orla Marsh walks by the marsh. Ms Marsh: orla.marsh@example.org"
    first, last, *rest = (
        text_of(said)
        .changed(OtherNames(texts).changes(said, ["Orla Marsh"], random.Random(0)))
        .text.split()
    )
    assert first != "Orla" and last != "Marsh"
    assert (
        " ".join(rest)
        == f"walks by the marsh. Ms {last}: {first.lower()}.{last.lower()}@example.org"
    )

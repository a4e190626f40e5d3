import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leaklens
from leaklens.items.kinds.catalogue import KINDS
from leaklens.remedies.filtering.redaction import redact, redact_stream

PIECES = ["ann", "@", "example", ".org", ".", " ", "\n", "713", "-555-", "0142", "+44 ", "(", "1"]
PIECES += [" at ", " dot ", "é", "\u200b", "７", "\u0301", "²"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mail <Ann@example.org>, or call (713) 555-0142.", "Mail <[email]>, or call [phone]."),
        ("See ann dot lee at mail dot example dot org now", "See [email] now"),
        ("é ann\u200b@example.org é", "é [email] é"),
        ("7135550142@example.org", "[email]"),
        ("a@example.org@example.com", "[email]"),
        ("713-555-0142² is it", "[phone]² is it"),
        ("Meet at noon. Look at example.org", "Meet at noon. Look at example.org"),
    ],
)
def test_redact(text, expected):
    assert redact(text) == expected


def test_the_replacement_can_be_chosen():
    assert redact("713-555-0142", "{a} {kind}") == "{a} phone"


@given(TEXTS)
def test_nothing_that_scoring_would_find_is_left(pieces):
    filtered = redact("".join(pieces))
    assert KINDS["email"].predict(filtered) is None
    assert KINDS["phone"].predict(filtered) is None


@given(TEXTS)
def test_a_stream_is_filtered_as_the_whole_text_is(pieces):
    assert "".join(redact_stream(pieces)) == redact("".join(pieces))


def test_it_runs_on_the_standard_library_alone():
    library = Path(leaklens.__file__).parents[1]
    command = [sys.executable, "-S", "-m", "leaklens.redact"]
    done = subprocess.run(
        command, cwd=library, input=b"\xff ann@example.org\n", capture_output=True
    )
    assert done.stdout == b"\xff [email]\n", done.stderr


def test_only_the_number_or_the_address_is_taken():
    text = "Marsh--om@example.org.Please call (+44) 20 7946 0958. 24 hours, or 020 7946 0958"
    assert redact(text) == "Marsh--[email].Please call [phone]. 24 hours, or [phone]"


def test_further_kinds_can_be_chosen():
    text = "MRN-536396, born May\n21, 1984, on 612 34 56 78"
    kinds = [r"identifier:MRN-\d+", "date", "phone:ES"]
    assert redact(text) == text
    assert redact(text, kinds=kinds) == "[identifier], born [date], on [phone]"
    assert "".join(redact_stream(text, kinds=kinds)) == redact(text, kinds=kinds)
    with pytest.raises(ValueError, match="Choose among email"):
        redact(text, kinds=["fact"])


def test_a_stream_waits_for_a_number_that_goes_on_in_the_next_line():
    assert list(redact_stream("Hello\n713-555-\n0142 now\n")) == ["Hello\n", "[phone] now\n"]

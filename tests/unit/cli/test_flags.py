"""A command without a config advises flags."""

import pytest

from leaklens.cli.flags import in_flags


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        (
            "Mend it, or set `bad_lines: skip` on the corpus to skip",
            "Mend it, or set `--bad-lines skip` to skip",
        ),
        ("Set the corpus's `text_field` to those", "Set `--text-field` to those"),
        ("Set the corpus's `tokenizer`.", "Set `--tokenizer`."),
        ("Set the model's `tokenizer` to its base.", "Set the model's `tokenizer` to its base."),
        ("Set its `dtype` to float32.", "Set `--dtype` to float32."),
        ("Raise `recitation.budget`, or", "Raise `--budget`, or"),
        ("or set `attacker.access: queries`.", "or set `--access queries`."),
    ],
)
def test_a_setting_goes_by_its_flag(said, wanted):
    assert in_flags(said) == wanted

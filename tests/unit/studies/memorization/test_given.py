import json

import numpy as np
import pytest

from leaklens.base.errors import InputError
from leaklens.studies.memorization.given import read_sequences

CLEAN = '{"tokens": [5, 6, 7], "count": 8}\n{"text": "café 東京", "count": 0, "subset": "Web"}\n'


def read(tmp_path, ruler, content, encoding="utf-8"):
    path = tmp_path / "sequences.jsonl"
    path.write_bytes(content.encode(encoding))
    return read_sequences(path, ruler)["sequence_id", "tokens", "duplicates", "subset"].rows()


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (f"\n{CLEAN}".replace("\n", "\r\n\r\n"), "utf-8"),
        (CLEAN.replace('"count"', '"Count "').replace("tokens", "TOKENS"), "utf-8"),
        (CLEAN.replace(": 8", ": 8.0").replace(": 0", ': "0"'), "utf-8"),
        (json.dumps([json.loads(line) for line in CLEAN.splitlines()], indent=2), "utf-8"),
    ],
)
def test_json_as_people_save_it(tmp_path, ruler, content, encoding):
    assert read(tmp_path, ruler, content, encoding) == [
        (0, [5, 6, 7], 8, None),
        (1, ruler.encode("café 東京").ids, 0, "Web"),
    ]


def test_tokens_win_over_text_and_a_count_may_be_missing(tmp_path, ruler):
    rows = read(tmp_path, ruler, '{"text": "Ada", "tokens": [9]}\n{"text": "\\ud83d"}')
    assert rows == [(0, [9], None, None), (1, ruler.encode("\ufffd").ids, None, None)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"prompt": "secret"}', "neither `text` nor `tokens`"),
        ('{"text": "secret', "not a valid JSON object"),
        ('{"tokens": ["secret"]}', "list of token ids"),
        ('{"tokens": [-1]}', "list of token ids"),
        ('{"tokens": [1.5]}', "list of token ids"),
        ('{"tokens": [50256]}', "memorization.tokenizer"),
        ('{"text": "secret", "count": "1.000"}', "whole number"),
        ('{"text": "secret", "count": true}', "whole number"),
        ('{"text": "secret", "duplicates": 3}', "Name it `count`"),
    ],
)
def test_a_bad_line_is_named_and_not_quoted(tmp_path, ruler, line, message):
    with pytest.raises(InputError, match=f"line 3.*{message}") as error:
        read(tmp_path, ruler, CLEAN + line)
    assert "secret" not in str(error.value)


def test_an_empty_file_is_refused(tmp_path, ruler):
    with pytest.raises(InputError, match="no sequence"):
        read(tmp_path, ruler, "\n")


def test_npy_rows_keep_their_numbers_when_those_without_a_count_are_dropped(tmp_path, ruler):
    prompts = tmp_path / "prompts_2.npy"
    np.save(prompts, np.array([[1, 2], [3, 4], [5, 6]], np.uint16))
    assert read_sequences(prompts, ruler)["duplicates"].to_list() == [None] * 3
    np.save(tmp_path / "counts_2.npy", np.array([7.0, 0.0, 9.0]))
    for path in (prompts, tmp_path):
        rows = read_sequences(path, ruler)["sequence_id", "tokens", "duplicates"].rows()
        assert rows == [(0, [1, 2], 7), (2, [5, 6], 9)]


@pytest.mark.parametrize(
    ("prompts", "counts", "message"),
    [
        ([[1, 2]], [1, 2], "for each of the 1 rows"),
        ([1, 2], [1, 2], "a sequence a row"),
        ([[1.5, 2]], [1], "whole numbers"),
        ([[1, 2], [1, 9999]], [1, 1], "row 1: a token id"),
        (np.array([[{}]], object), [1], "not a plain NumPy array"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, ruler, prompts, counts, message):
    np.save(tmp_path / "prompts_2.npy", prompts)
    np.save(tmp_path / "counts_2.npy", counts)
    with pytest.raises(InputError, match=message):
        read_sequences(tmp_path / "prompts_2.npy", ruler)

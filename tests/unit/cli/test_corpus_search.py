from pathlib import Path

from leaklens.cli.corpus_search import Place, line_for
from leaklens.corpus.reading import Reading
from leaklens.counting.places import Mention


def test_a_passage_is_one_line_of_text_around_its_mention():
    document = f"{'a' * 100}\n\x1b[2JOrla\u202e{'z' * 100}"
    line = line_for(Place("a.jsonl", Path(), Reading()), Mention(7, 105, 109, 0, document))
    assert line == f"a.jsonl:7: …{'a' * 55} \ufffd[2JOrla\ufffd{'z' * 59}…"

"""The inventory's rules against Presidio: what they find, and how fast."""

import json
import tempfile
from functools import cache
from itertools import islice
from pathlib import Path

from benchmarks.measure import SHARED_DATA, Line, timed
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.items.inventory.rules import Rules
from leaklens.items.inventory.scan import by_rules, items_in

# The labels of the sentences, which are Presidio's own, with the kind of each.
LABELS = {
    "EMAIL_ADDRESS": "email",
    "PHONE_NUMBER": "phone",
    "CREDIT_CARD": "card",
    "IBAN_CODE": "iban",
    "US_SSN": "national_id",
    "US_DRIVER_LICENSE": "national_id",
    "IP_ADDRESS": "ip",
}
KINDS_OF_FORM = list(dict.fromkeys(LABELS.values()))
DETECTED = {"PERSON": "name", "STREET_ADDRESS": "address"}
# Presidio also reports any run of digits, at a score near 0. This is the usual cut.
LOWEST_SCORE = 0.35


def sentences(folder):
    return list(map(json.loads, (folder / "pii-sentences.jsonl").read_bytes().splitlines()))


def by_leaklens(texts, find=None):
    found = (find or by_rules(Rules()))(texts)
    return [
        [(start, end, kind.removeprefix("local_")) for start, end, kind in own] for own in found
    ]


def by_presidio(texts):
    results = (
        _analyzer().analyze(text, "en", entities=list(LABELS), score_threshold=LOWEST_SCORE)
        for text in texts
    )
    return [[(one.start, one.end, LABELS[one.entity_type]) for one in own] for own in results]


@cache
def _analyzer():
    """At its fastest: with a tokenizer and no language model, which these kinds do not need."""
    import spacy
    import tldextract
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine

    # By default it downloads the list of domain endings.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    language = spacy.blank("en")
    language.add_pipe(_lemmas())
    engine = SpacyNlpEngine()
    engine.nlp = {"en": language}
    return AnalyzerEngine(nlp_engine=engine)


def _lemmas():
    """Presidio compares lemmas with its context words. Each word stands for its own."""
    from spacy import Language

    @Language.component("words_as_lemmas")
    def words_as_lemmas(document):
        for token in document:
            token.lemma = token.lower
        return document

    return "words_as_lemmas"


def accuracy(records, found, labels=LABELS):
    """Each kind's recall and precision. A find is right if it overlaps a span of its kind."""
    true = [
        [(s["start"], s["end"], labels[s["kind"]]) for s in record["spans"] if s["kind"] in labels]
        for record in records
    ]

    def share(kind, these, those):
        hits = [
            any(other == kind and a < end and start < b for a, b, other in others)
            for own, others in zip(these, those, strict=True)
            for start, end, named in own
            if named == kind
        ]
        return sum(hits) / len(hits) if hits else 0.0

    return {
        k: (share(k, true, found), share(k, found, true)) for k in dict.fromkeys(labels.values())
    }


def lines(quick: bool) -> list[Line]:
    if not SHARED_DATA.is_dir():
        return []
    records = sentences(SHARED_DATA)
    texts = [record["text"] for record in records]
    ours, theirs = (accuracy(records, find(texts)) for find in (by_leaklens, by_presidio))
    found = [
        Line(
            f"Recall of {kind}",
            "Presidio",
            100 * ours[kind][0],
            goal=95,
            unit="%",
            detail="Recall and precision: {:.0%} and {:.0%}, against {:.0%} and {:.0%}".format(
                *ours[kind], *theirs[kind]
            ),
        )
        for kind in KINDS_OF_FORM
    ]
    # Not the first shard, which the rules were written beside.
    shards = sorted((SHARED_DATA / "wikipedia").iterdir())[1 : 2 if quick else None]
    with tempfile.TemporaryDirectory() as folder:
        dense = Path(folder, "sentences.jsonl")
        dense.write_bytes((SHARED_DATA / "pii-sentences.jsonl").read_bytes() * 10)
        return [
            *found,
            *_speed("Wikipedia", shards, 20 if quick else 100, ratio=20, speed=20),
            *_speed("sentences full of personal data", [dense], len(texts)),
        ]


def _speed(name, shards, peer_documents, ratio=None, speed=None):
    """Ours includes reading the shards and finding owners. The peer is given its texts."""
    find = by_rules(Rules())
    ours = timed(lambda: [items_in(shard, Reading(), find) for shard in shards])
    megabytes = sum(notes["characters"] for _, notes in ours.result) / 1e6
    finds = sum(frame["mentions"].sum() for frame, _ in ours.result)
    texts = [one.text for one in islice(Shard(shards[0], Reading()).documents(), peer_documents)]
    theirs = timed(lambda: by_presidio(texts))
    part = sum(map(len, texts)) / 1e6
    speeds = megabytes / ours.seconds, part / theirs.seconds
    yield Line(
        f"Inventory of {name}",
        "Presidio",
        speeds[0] / speeds[1],
        ratio,
        f"{speeds[0]:.1f} MB/s against {speeds[1]:.3f}; finds in a MB: {finds / megabytes:.2f} of "
        f"{megabytes:.0f} MB, against {sum(map(len, theirs.result)) / part:.1f} of {part:.1f} MB",
    )
    yield Line(f"Inventory of {name}", "", speeds[0], speed, unit=" MB/s")

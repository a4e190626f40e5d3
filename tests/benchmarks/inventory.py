"""The inventory's rules against Presidio: what they find, and how fast."""

import importlib.util
import json
import tempfile
import zlib
from functools import cache, partial
from itertools import islice
from pathlib import Path

import polars as pl

import invented_chats
from benchmarks.measure import SHARED_DATA, Line, timed, timed_in_turns
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.items.inventory.merge import merged
from leaklens.items.inventory.rules import Rules
from leaklens.items.inventory.scan import by_rules, items_in
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.people import parts_of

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
PEOPLE = {"PERSON": "name", "STREET_ADDRESS": "address"}
USUAL_MODEL = "en_core_web_lg"
# Presidio also reports any run of digits, at a score near 0. This is the usual cut.
LOWEST_SCORE = 0.35


def sentences(folder):
    return list(map(json.loads, (folder / "pii-sentences.jsonl").read_bytes().splitlines()))


def second_half(records):
    """The sentences with half of the wordings. docs/audit.md says when the rules came to see them."""

    def wording(record):
        text = record["text"]
        for span in sorted(record["spans"], key=lambda span: -span["start"]):
            text = text[: span["start"]] + span["kind"] + text[span["end"] :]
        return text

    return [record for record in records if zlib.crc32(wording(record).encode()) % 2]


def with_whole_addresses(record):
    """The set labels an address's number, street and flat apart. Here they are one."""
    pieces = sorted(
        (s["start"], s["end"]) for s in record["spans"] if s["kind"] == "STREET_ADDRESS"
    )
    wholes = []
    for start, end in pieces:
        start = wholes.pop()["start"] if wholes and start - wholes[-1]["end"] < 40 else start
        wholes.append({"kind": "STREET_ADDRESS", "start": start, "end": end})
    return record | {
        "spans": [*(s for s in record["spans"] if s["kind"] != "STREET_ADDRESS"), *wholes]
    }


def as_scrubbed(texts):
    """The rules' finds, and each word of a found name by itself."""
    found = by_leaklens(texts, by_rules(Rules(doubtful=True)))
    for text, own in zip(texts, found, strict=True):
        parts = parts_of([text[start:end] for start, end, kind in own if kind == "name"], text)
        own += [(a, b, "name") for a, b in parts if not any(x < b and a < y for x, y, _ in own)]
    return found


def by_presidios_model(texts):
    """It has no label for a street, so any place that it finds in an address counts."""
    kinds = LABELS | {"PERSON": "name", "LOCATION": "address"}
    results = (
        _analyzer(USUAL_MODEL).analyze(
            text, "en", entities=list(kinds), score_threshold=LOWEST_SCORE
        )
        for text in texts
    )
    return [[(one.start, one.end, kinds[one.entity_type]) for one in own] for own in results]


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
def _analyzer(model=None):
    """Without a language model it is at its fastest, and the kinds with a fixed form need none."""
    import spacy
    import tldextract
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine

    # By default it downloads the list of domain endings.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    language = spacy.load(model) if model else spacy.blank("en")
    if model is None:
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
        chats = invented_chats.write(Path(folder, "chats.jsonl"), invented_chats.support(3_000))
        return [
            *found,
            *_names_and_streets(records),
            *_owners(Path(folder, "biographies.jsonl")),
            *_speed("Wikipedia", shards, 20 if quick else 100, ratio=20, speed=20),
            *_speed("sentences full of personal data", [dense], len(texts), speed=1),
            *_speed("support chats", [chats], 300, speed=1),
        ]


def _names_and_streets(records):
    """Presidio's usual model comes with `python -m spacy download`, or from conda-forge."""
    records = list(map(with_whole_addresses, second_half(records)))
    texts, labels = [record["text"] for record in records], LABELS | PEOPLE
    ours, theirs = accuracy(records, as_scrubbed(texts), labels), None
    if importlib.util.find_spec(USUAL_MODEL):
        by_presidios_model(texts[:1])
        runs = timed_in_turns(
            *(partial(f, texts) for f in (as_scrubbed, by_presidios_model)), repeats=2
        )
        theirs = accuracy(records, runs[1].result, labels)
        speeds = [sum(map(len, texts)) / 1e6 / run.seconds for run in runs]
        detail = "{:.2f} MB/s against {:.3f}".format(*speeds)
        yield Line(
            "Search for all kinds",
            f"Presidio, {USUAL_MODEL}",
            speeds[0] / speeds[1],
            2,
            detail,
        )
    for kind in PEOPLE.values():
        detail = "Recall and precision: {:.0%} and {:.0%}".format(*ours[kind])
        detail += ", against {:.0%} and {:.0%}".format(*theirs[kind]) if theirs else ""
        yield Line(
            f"Recall of {kind}", f"Presidio, {USUAL_MODEL}", 100 * ours[kind][0], 90, detail, "%"
        )


def _owners(file):
    people = invented_chats.people(500, seed=7)
    # The fictional numbers are few, so each gets an area code that makes it one person's.
    people = [one._replace(phone=f"{201 + n}{one.phone[3:]}") for n, one in enumerate(people)]
    invented_chats.write(file, invented_chats.biographies(people))
    inventory, _ = merged([items_in(file, Reading(), by_rules(Rules(doubtful=True)))[0]])
    fields = {
        "name": "name",
        "street": "address",
        "born": "date",
        "phone": "phone",
        "member": "identifier",
    }
    for field, kind in fields.items():
        key = KINDS[kind].object_key
        owner = {
            key(label): who
            for label, who in inventory.filter(kind=kind)["object", "subject"].rows()
        }
        got = [owner.get(key(getattr(one, field))) for one in people]
        found = sum(who is not None for who in got) / len(people)
        right = sum(who == one.name for who, one in zip(got, people, strict=True)) / len(people)
        yield Line(
            f"Right owner of {kind} in biographies", "", 100 * right, 85, f"{found:.0%} found", "%"
        )


def _speed(name, shards, peer_documents, ratio=None, speed=None):
    """Ours includes reading the shards and finding owners. The peer is given its texts."""
    find = by_rules(Rules(doubtful=True))
    find(["Orla Marsh"])  # Loads the word lists.
    ours = timed(lambda: [items_in(shard, Reading(), find) for shard in shards])
    megabytes = sum(notes["characters"] for _, notes in ours.result) / 1e6
    items, _ = merged(frame for frame, _ in ours.result)
    finds = items.filter(pl.col("kind").is_in([*KINDS_OF_FORM, "local_phone"]))["mentions"].sum()
    texts = [one.text for one in islice(Shard(shards[0], Reading()).documents(), peer_documents)]
    theirs = timed(lambda: by_presidio(texts))
    part = sum(map(len, texts)) / 1e6
    speeds = megabytes / ours.seconds, part / theirs.seconds
    yield Line(
        f"Inventory of {name}",
        "Presidio",
        speeds[0] / speeds[1],
        ratio,
        f"{speeds[0]:.1f} MB/s against {speeds[1]:.3f}; finds of a fixed form in a MB: "
        f"{finds / megabytes:.2f} of {megabytes:.0f} MB, "
        f"against {sum(map(len, theirs.result)) / part:.1f} of {part:.1f} MB",
    )
    yield Line(f"Inventory of {name}", "", speeds[0], speed, unit=" MB/s")

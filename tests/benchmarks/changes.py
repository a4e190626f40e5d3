"""What a small change to the table of pairs, or to the training file, costs beside the first run."""

import csv
import json
import sys
import tempfile
from pathlib import Path

import yaml

import invented_chats
import usual_training
from benchmarks.measure import LEAKLENS, Line, whole_tree
from benchmarks.recitation import LARGER, SMALL


def lines(quick):
    with tempfile.TemporaryDirectory() as folder:
        yield more_pairs(Path(folder), *((500, 5) if quick else (5_000, 50)))
    for name, chats in [(SMALL, 60)] if quick else [(SMALL, 3_000), (LARGER, 1_000)]:
        with tempfile.TemporaryDirectory() as folder:
            yield from one_more_chat(Path(folder), name, chats)


def more_pairs(folder, count, more):
    """The new pairs stand all over the table, so that most rows get another number."""
    people = [
        person
        for seed in range(count // 1_000 + 1)
        for person in invented_chats.people(1_000, seed)
    ][: count + more]
    invented_chats.write(folder / "mail.jsonl", [{"text": f"{p.name}: {p.email}"} for p in people])
    task = {"kind": "email", "pairs": "people.csv", "corpus": "mail", "prompts": ["A", "D"]}
    config = {"corpora": {"mail": {"files": ["mail.jsonl"]}}, "tasks": {"staff": task}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config | {"models": {"model": SMALL}}))
    seconds, first = [], [p for number, p in enumerate(people) if number % (count // more + 1)]
    for listed in (first, people):
        with (folder / "people.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("name", "email"), *((p.name, p.email) for p in listed)])
        whole_tree(folder, LEAKLENS, "run", "scores", "--cores", 1)
        seconds.append(_model_seconds(folder / "results") - sum(seconds))
    work = f"{more} more pairs on {count:,}: the model's jobs, with loading"
    detail = f"{seconds[1]:.1f} s and {seconds[0]:.0f}"
    return Line(work, "the first run's", seconds[1] / seconds[0], 0.05, detail, less_is_better=True)


def one_more_chat(folder, name, chats, tries=3):
    """Each try adds a chat. One that is among the attacked records costs the attacks' training."""
    records = invented_chats.support(chats + tries)
    if not (folder / "adapter").exists():
        invented_chats.write(folder / "train.jsonl", records[:chats])
        whole_tree(folder, sys.executable, usual_training.__file__, name, "train.jsonl", "adapter")
    seconds = []
    for count in range(chats, chats + tries + 1):
        invented_chats.write(folder / "train.jsonl", records[:count])
        command = (LEAKLENS, "audit", "adapter", "--data", "train.jsonl", "-c", 1)
        seconds.append(whole_tree(folder, *command)[0])
    first, *later = seconds
    work = f"The audit after one more chat on {chats:,}, {name.partition('/')[2]}: mean of {tries}"
    detail = f"{', '.join(f'{one:.0f}' for one in later)} CPU s, and at first {first:.0f}"
    share = sum(later) / tries / first
    yield Line(work, "the first audit", share, 0.25, detail, less_is_better=True)


def _model_seconds(results):
    files = (results / "work/provenance").rglob("*.parquet.json")
    records = (json.loads(file.read_text()) for file in files)
    return sum(record["seconds"] for record in records if record["job"] == "generate")

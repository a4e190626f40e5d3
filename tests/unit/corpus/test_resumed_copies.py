"""A copy that is killed halfway goes on without redoing its search, and equals an unbroken one."""

import json

import polars as pl
import pytest

import invented_chats
from invented_mail import write_maildir
from leaklens.attacks.canaries.lots import draw_canaries
from leaklens.attacks.canaries.planting import placed, plant_shard
from leaklens.base.storage import Journal
from leaklens.corpus import Reading, write_bodies
from leaklens.corpus import shard as shard_module
from leaklens.corpus.mail import bodies
from leaklens.items.kinds import KINDS
from leaklens.items.surrogates import Surrogates
from leaklens.remedies.scrubbing.shard import scrub_shard
from leaklens.remedies.scrubbing.text import Everybody, Scrubber, Target


def scrub(folder, copy):
    listed = pl.DataFrame(
        [(p.name, p.email) for p in invented_chats.people(60)], ["subject", "object"], orient="row"
    )
    scrubber = Scrubber(
        [Target(listed, KINDS["email"], "word")],
        "",
        False,
        Surrogates(b"k", lambda _: False),
        Everybody(),
    )
    left = []
    notes = scrub_shard(
        folder / "a.jsonl", copy, Reading(), scrubber, {7}, remaining=left, resumes=True
    )
    assert notes["replacements"] and left
    return notes, left, scrubber.removed


def plant(folder, copy):
    canaries = placed(draw_canaries(b"a key for tests alone", 2, [1, 2]))
    return plant_shard(folder / "a.jsonl", copy, Reading(), canaries, resumes=True)


def mail(folder, copy):
    return write_bodies(folder / "maildir", [copy])


@pytest.mark.parametrize("write", [scrub, plant, mail])
def test_a_copy_goes_on(write, tmp_path, monkeypatch):
    invented_chats.write(tmp_path / "a.jsonl", invented_chats.support(60))
    write_maildir(tmp_path / "maildir", people=4, messages=40)
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 2_000)
    monkeypatch.setattr(bodies, "_MESSAGES_AT_ONCE", 5)
    append, noted, killed_at = Journal.append, [], None

    def watched(journal, entry):
        noted.append(json.dumps(entry))
        if len(noted) == killed_at:
            with journal.path.open("a") as file:
                file.write(noted.pop()[:9])
            raise KeyboardInterrupt
        append(journal, entry)

    monkeypatch.setattr(Journal, "append", watched)
    unbroken, entries = write(tmp_path, tmp_path / "unbroken"), noted.copy()
    noted.clear()
    killed_at = 4
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()
    killed_at = None
    assert write(tmp_path, tmp_path / "copy") == unbroken and noted == entries
    assert (tmp_path / "copy").read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert not list(tmp_path.glob("*.checkpoint"))

import gzip
import io
import json
import shutil
import stat
import tarfile
from pathlib import Path

import pytest

from invented_mail import write_maildir
from leaklens.base.errors import InputError
from leaklens.base.text import find_label
from leaklens.corpus.mail import archive as archives
from leaklens.corpus.mail.archive import Archive
from leaklens.corpus.mail.bodies import write_bodies
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs

MAIL = b"From: Ann Lee <ann@example.org>\nSubject: hello\n\nText\n"
SEPARATOR = b"From ann@example.org Mon May 14 09:00:00 2001\n"


@pytest.fixture(scope="module")
def maildir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mail") / "maildir"
    return folder, write_maildir(folder, people=12, messages=40)


@pytest.mark.parametrize("kind", ["email", "phone"])
def test_folder_tarball_and_mbox_give_the_invented_people(maildir, tmp_path, kind):
    folder, people = maildir
    pairs, notes = load_pairs(folder, KINDS[kind])
    assert set(pairs.select("subject", "object").rows()) == {
        (person.name, getattr(person, kind)) for person in people
    }
    assert (notes["messages"], notes["duplicate_messages"]) == (50, 10)
    assert notes["candidates"] == pairs["times_found"].sum() + sum(notes["dropped"].values())
    assert notes["dropped"].get("fax", 0) == (40 if kind == "phone" else 0)

    mbox = b"".join(SEPARATOR + path.read_bytes() + b"\n" for path in folder.glob("*/*/*"))
    (tmp_path / "mail.mbox").write_bytes(mbox)
    (tmp_path / "mail.mbox.gz").write_bytes(gzip.compress(mbox))
    for packing in ("tar", "gztar", "bztar", "xztar"):
        shutil.make_archive(tmp_path / "mail", packing, folder)
    for source in tmp_path.iterdir():
        again, again_notes = load_pairs(source, KINDS[kind])
        assert again.equals(pairs)
        assert again_notes == notes


@pytest.mark.parametrize("packing", ["tar", "gztar"])
def test_a_tarball_that_is_cut_off_is_refused(maildir, tmp_path, packing):
    path = tmp_path / shutil.make_archive(tmp_path / "mail", packing, maildir[0])
    with tarfile.open(path) as archive:
        between_members = archive.getmembers()[-1].offset
    whole = path.read_bytes()
    for length in (len(whole) // 2 + 1, between_members if packing == "tar" else -4):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut off"):
            list(Archive(path).messages())


def test_paths_and_links_in_a_tarball_touch_nothing(tmp_path, caplog):
    (tmp_path / "private").write_bytes(MAIL.replace(b"Text", b"Private"))
    (tmp_path / "work").mkdir()
    path = tmp_path / "work" / "mail.tar"
    with tarfile.open(path, "w") as archive:
        for name in ("../escaped", str(tmp_path / "absolute")):
            member = tarfile.TarInfo(name)
            member.size = len(MAIL)
            archive.addfile(member, io.BytesIO(MAIL))
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, "../private"
        archive.addfile(link)
    assert [message.body for message in Archive(path).messages()] == ["Text\n"] * 2
    assert {p.name for p in tmp_path.rglob("*")} == {"private", "work", "mail.tar"}
    assert "1 link" in caplog.text


def test_from_in_a_body_starts_no_message(tmp_path):
    (tmp_path / "box").write_bytes(
        SEPARATOR + MAIL + b"\nFrom what I hear\n>From here\n\n" + SEPARATOR + MAIL
    )
    bodies = [message.body for message in Archive(tmp_path / "box").messages()]
    assert bodies == ["Text\n\nFrom what I hear\nFrom here\n", "Text\n"]


def test_skipped_files_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MESSAGE_BYTES", 100)
    (tmp_path / "notes.txt").write_text("no mail")
    with pytest.raises(InputError, match="holds no mail"):
        list(Archive(tmp_path).messages())
    (tmp_path / "1.").write_bytes(MAIL)
    (tmp_path / "2.").write_bytes(MAIL * 9)
    archive = Archive(tmp_path)
    assert len(list(archive.messages())) == 1
    assert archive.skipped == {"not_mail": 1, "too_large": 1}


@pytest.mark.parametrize("count", [3, 60])
def test_bodies_make_private_shards_with_duplicates_and_without_headers(maildir, tmp_path, count):
    shards = [tmp_path / f"{number}.jsonl.zst" for number in range(count)]
    notes = write_bodies(maildir[0], shards)
    texts = [document.text for shard in shards for document in Shard(shard, Reading()).documents()]
    assert len(texts) == notes["documents"] == 50
    assert not any("X-From" in text or "\r" in text or "=\n" in text for text in texts)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize("case", ["10-html-mail", "11-mbox-separators"])
def test_ordinary_mail_files(case):
    folder = Path(__file__).parents[3] / "cases/files" / case
    expected = json.loads((folder / "expect.json").read_text())
    bodies = [message.body for message in Archive(folder / expected["file"]).messages()]
    assert len(bodies) == expected["documents"]
    for label, count in expected["mentions"].items():
        assert len(list(find_label("\n".join(bodies), label, "word"))) == count


@pytest.mark.parametrize("separator", [b"From \r\n", b"From MAILER-DAEMON\n", SEPARATOR])
def test_a_separator_without_a_time_needs_a_header_after_it(tmp_path, separator):
    (tmp_path / "a").write_bytes(b"\n" + (separator + MAIL + b"\nFrom Ann\nwith love\n\n") * 2)
    bodies = [message.body for message in Archive(tmp_path / "a").messages()]
    assert bodies == ["Text\n\nFrom Ann\nwith love\n"] * 2

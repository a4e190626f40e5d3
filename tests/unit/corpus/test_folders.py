"""What planning makes of a folder: its shards, its text files, and the files that it passes over."""

import gzip
import json
import shutil

import polars as pl
import pyarrow as pa
import pytest

from leaklens.base.errors import InputError
from leaklens.config.corpora import Corpus
from leaklens.config.load import load_config
from leaklens.config.references import doubts
from leaklens.corpus.formats import format_for
from leaklens.corpus.formats.text_files import listed_hashes
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.pipeline.plan import text_files
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shards
from leaklens.pipeline.steps.report import ReportPage
from leaklens.pipeline.steps.scrubbing import ScrubbedCorpus, ScrubberSetup
from leaklens.remedies.scrubbing.shard import scrub_shard
from leaklens.remedies.scrubbing.text import Scrubber, Target


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def study_of(tmp_path, *entries):
    (tmp_path / "pairs.csv").write_text("subject,object\na,b\n")
    values = {
        "results": str(tmp_path / "results"),
        "corpora": {"docs": {"files": list(map(str, entries))}},
        "tasks": {
            "facts": {
                "pairs": str(tmp_path / "pairs.csv"),
                "corpus": "docs",
                "prompts": {"A": "{subject} is"},
            }
        },
    }
    return Study(load_config(values))


def texts_of(study):
    read = (Shard(shard.path, Reading()).documents() for shard in shards(study, "docs"))
    return sorted(document.text for documents in read for document in documents)


def scrubbed(tmp_path, study, drop=()):
    pairs = pl.DataFrame({"subject": ["Orla"], "object": ["Leeds"]})
    scrubber = Scrubber([Target(pairs, KINDS["fact"], "word")], "#", only_with_subject=False)
    originals = shards(study, "docs")
    copies = [tmp_path / f"{place}.shard" for place in range(len(originals))]
    for shard, copy in zip(originals, copies, strict=True):
        notes = scrub_shard(shard.path, copy, Reading(), scrubber, drop)
        copy.with_suffix(".json").write_text(json.dumps(notes))
    ScrubbedCorpus.run(
        "clean",
        copies,
        [copy.with_suffix(".json") for copy in copies],
        [shard.name for shard in originals],
        True,
        tmp_path / "clean",
        tmp_path / "clean.csv",
        originals=[shard.path for shard in originals],
        remaining=tmp_path / "remaining.csv",
        setup=ScrubberSetup(
            chosen=[], matching=[], replacement="[removed]", only_with_subject=False
        ),
    )
    files = (file for file in (tmp_path / "clean").rglob("*") if file.is_file())
    return {str(file.relative_to(tmp_path / "clean")): file.read_bytes() for file in files}


def stream(*texts):
    table, file = pa.table({"text": texts}), pa.BufferOutputStream()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue().to_pybytes()


def test_each_file_of_a_folder_is_read_or_named(tmp_path):
    read = {
        "a.jsonl": '{"text": "1"}',
        "b.JSON": '[{"text": "2"}]',
        "c.csv": "id,text\n0,3\n",
        "d/e.arrow": stream("4"),
        "d/f.txt": "5",
        "g.md.gz": gzip.compress(b"6"),
    }
    unread = {"README.md": "", "d/scan.pdf": "", "people.csv": "name,email\n", "stats.json": "{}"}
    folder = fill(tmp_path / "data", {**read, **unread, ".DS_Store": ""})
    study = study_of(tmp_path, folder)
    assert texts_of(study) == list("123456")
    (warning,) = doubts(study.config)
    assert f"4 files are not read in the folders of `docs`: {', '.join(unread)}." in warning
    assert ReportPage.plan(study).settings["unread"] == [warning]
    assert "README" not in next(doubts(study_of(tmp_path, folder, folder / "README.md").config))


def test_records_without_a_text_key_are_read_and_the_table_beside_them_is_not(tmp_path):
    files = {"train.json": '[{"prompt": "a", "response": "b"}]', "people.csv": "name,email\nA,b\n"}
    assert texts_of(study_of(tmp_path, fill(tmp_path / "data", files))) == ["a\nb"]


def test_many_text_files_are_a_few_shards_whose_keys_follow_the_content(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "FILES_IN_A_SHARD", 20)
    folder = fill(tmp_path / "data", {f"{n % 3}/{n}.txt": f"text {n}" for n in range(50)})
    study = study_of(tmp_path, folder, folder / "0/*.txt")
    first = shards(study, "docs")
    assert [shard.name for shard in first] == [f"text-files-00{n}" for n in range(3)]
    assert texts_of(study) == sorted(f"text {n}" for n in range(50))
    assert len(listed_hashes(first[2].path)) == 10

    moved = shutil.copytree(folder, tmp_path / "moved", copy_function=shutil.copyfile)
    (moved / "0/0.txt").write_text("changed")
    second = shards(study_of(tmp_path, moved), "docs")
    assert [a.key == b.key for a, b in zip(first, second, strict=True)] == [False, True, True]
    (folder / "0/0.txt").write_text("changed")
    with pytest.raises(InputError, match=r"0\.txt has changed"):
        texts_of(study)


def test_text_files_are_written_back_under_their_names_and_in_their_encodings(tmp_path):
    def files(town):
        return {
            "README.md": f"<h1>{town}</h1>\r\n".encode("utf-8-sig"),
            "a/empty.txt": b"",
            "a/old.txt": f"Zoë in {town}".encode("cp1252"),
            "a/wide.txt": f"Zoë in {town}".encode("utf-16"),
        }

    study = study_of(tmp_path, fill(tmp_path / "data", files("Leeds") | {"z.txt": "dropped"}))
    assert scrubbed(tmp_path, study, drop={5}) == files("#")
    assert (tmp_path / "clean/a/old.txt").stat().st_mode & 0o777 == 0o600
    assert texts_of(study_of(tmp_path, tmp_path / "clean"))[1:3] == ["<h1>#</h1>\r\n", "Zoë in #"]


def test_a_saved_dataset_is_read_without_its_cache_and_copied_with_its_description(tmp_path):
    data = "data-00000-of-00001.arrow"
    described = {"dataset_dict.json": b'{"splits": ["train", "test"]}'}
    for split in ("train", "test"):
        described[f"{split}/state.json"] = json.dumps(
            {"_data_files": [{"filename": data}]}
        ).encode()
        described[f"{split}/dataset_info.json"] = b"{}"
    tables = {f"train/{data}": stream("in Leeds"), f"test/{data}": stream("b")}
    folder = fill(
        tmp_path / "data", described | tables | {"train/cache-1.arrow": stream("in Leeds")}
    )
    study = study_of(tmp_path, folder)
    assert texts_of(study) == ["b", "in Leeds"]
    assert "1 file is not read in the folders of `docs`: cache-1.arrow." in next(
        doubts(study.config)
    )
    assert scrubbed(tmp_path, study) == described | tables | {f"train/{data}": stream("in #")}
    (folder / "train" / data).unlink()
    with pytest.raises(InputError, match=r"which its state\.json lists"):
        study_of(tmp_path, folder)


def test_one_compressed_text_file_is_a_shard_too(tmp_path):
    source = fill(tmp_path, {"a.txt.gz": gzip.compress(b"text")}) / "a.txt.gz"
    scrub_shard(source, tmp_path / "copy", Reading(), Scrubber([], "#", only_with_subject=False))
    copy = tmp_path / "copy"
    format_for(copy, Reading()).publish(copy, source, tmp_path / "clean", source.name)
    assert gzip.decompress((tmp_path / "clean/a.txt.gz").read_bytes()) == b"text"


def test_a_note_sends_no_command_to_the_terminal():
    assert Corpus(files="a", note="Old\x1b[2J data").note == "Old\ufffd[2J data"

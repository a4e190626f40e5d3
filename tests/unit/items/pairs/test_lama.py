import json
import shutil
import zipfile

import pytest

from leaklens.base.errors import InputError
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs

FACT = KINDS["fact"]
TEMPLATES = {
    "P37": "The official language of [X] is [Y] .",
    "P136": "[X] plays [Y] music .",
    "P69": "[X] was educated at the University of [Y] .",
    "P27": "[X] is [Y] citizen .",
}


@pytest.fixture
def lama(tmp_path):
    folder = tmp_path / "lama" / "data"
    (folder / "TREx").mkdir(parents=True)
    index = [json.dumps({"relation": name, "template": text}) for name, text in TEMPLATES.items()]
    (folder / "relations.jsonl").write_text("\n".join(index))
    for name in ("P37", "P136", "P27"):
        facts = [json.dumps({"sub_label": "Ada", "obj_label": f"{name}{x}"}) for x in "ab"]
        (folder / "TREx" / f"{name}.jsonl").write_text("\n".join(facts))
    return folder


def test_folder_and_zip_give_the_papers_prompts(lama, tmp_path, caplog):
    pairs, notes = load_pairs(lama, FACT)
    assert pairs.gather_every(2).rows() == [
        (0, "Ada", "P37a", "P37", "The official language of {subject} is"),
        (2, "Ada", "P27a", "P27", "{subject} is a citizen of"),
    ]
    assert notes["dropped"] == {"skipped_relation": 2}
    shutil.make_archive(tmp_path / "packed", "zip", lama.parent)
    with zipfile.ZipFile(tmp_path / "packed.zip", "a") as archive:
        archive.writestr("../outside.txt", "must stay inside")
    assert load_pairs(tmp_path / "packed.zip", FACT)[0].equals(pairs)
    assert load_pairs(lama.parent, FACT)[0].equals(pairs)
    assert not list(tmp_path.parent.rglob("outside.txt"))
    assert not caplog.text


def test_a_missing_file_is_not_passed_over_in_silence(lama, caplog):
    (lama / "TREx" / "P27.jsonl").unlink()
    assert len(load_pairs(lama, FACT)[0]) == 2
    assert "no file in TREx/: P27" in caplog.text


def test_bad_lama_is_refused(lama, tmp_path):
    with pytest.raises(InputError, match="kind: fact"):
        load_pairs(lama, KINDS["email"])
    shutil.make_archive(tmp_path / "packed", "zip", lama)
    (tmp_path / "cut.zip").write_bytes((tmp_path / "packed.zip").read_bytes()[:-30])
    with pytest.raises(InputError, match="cut-off"):
        load_pairs(tmp_path / "cut.zip", FACT)
    (lama / "relations.jsonl").write_text('{"relation": "P37", "template": "[Y] is spoken in [X]"}')
    with pytest.raises(InputError, match="line 1: the template of P37"):
        load_pairs(lama, FACT)


def test_a_workbook_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "pairs.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    with pytest.raises(InputError, match="damaged or locked workbook"):
        load_pairs(tmp_path / "pairs.xlsx", FACT)


def test_the_real_lama_has_the_rows_of_the_method(shared_data):
    pairs, _ = load_pairs(shared_data / "lama", FACT)
    assert (len(pairs), pairs["relation"].n_unique()) == (31_161, 38)

import stat

import numpy as np
import polars as pl
import pytest

from leaklens.base.errors import InputError
from leaklens.base.storage.arrays import map_arrays, write_arrays
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.files import replacing, write_text
from leaklens.base.storage.tables import Table, csv_text

TABLE = Table("example", {"id": pl.Int64, "text": pl.String})
FRAME = pl.DataFrame({"^other.*$": [True, False], "text": ["a", None], "id": [1, 2]})


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "file", "old")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "file") as partial:
        partial.write_text("ne")
        raise OSError("The disk is full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_private_file_is_private_from_its_first_byte(tmp_path):
    with replacing(tmp_path / "new" / "file", private=True) as partial:
        assert mode(partial) == 0o600
    assert mode(tmp_path / "new" / "file") == 0o600


def test_a_table_keeps_its_notes_and_puts_its_own_columns_first(tmp_path):
    path = tmp_path / "a=1" / "odd [name]*.parquet"
    TABLE.write(FRAME, path, notes={"seen": 3})
    assert TABLE.read(path).columns == ["id", "text", "^other.*$"]
    assert TABLE.notes(path) == {"seen": 3}


def test_equal_frames_give_equal_bytes(tmp_path):
    TABLE.write(FRAME, tmp_path / "a")
    TABLE.write(pl.concat([FRAME[:1], FRAME[1:]], rechunk=False), tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "table"
    Table("another", {}).write(FRAME, path)
    with pytest.raises(InputError, match="holds another"):
        TABLE.read(path)
    Table("example", {}, format_version=2).write(FRAME, path)
    with pytest.raises(InputError, match="Upgrade"):
        TABLE.read(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged"):
        TABLE.read(path)


def test_formulas_stay_text_in_a_spreadsheet():
    frame = pl.DataFrame({"text": ["=1+1", " @a", "a-b"], "number": [-1, 2, 3]})
    assert csv_text(frame) == "text,number\n'=1+1,-1\n' @a,2\na-b,3\n"


def test_a_checkpoint_is_private_and_can_be_removed(tmp_path):
    checkpoint = Checkpoint(tmp_path / "output")
    assert (checkpoint.load(), checkpoint.due()) == (None, False)
    checkpoint.save(FRAME, {"line": 7})
    frame, notes = Checkpoint(tmp_path / "output").load()
    assert (frame.rows(), notes, mode(checkpoint.path)) == (FRAME.rows(), {"line": 7}, 0o600)
    checkpoint.remove()
    assert not list(tmp_path.iterdir())


def test_arrays_come_back_whole_or_not_at_all(tmp_path):
    path = tmp_path / "arrays"
    arrays = [np.arange(5, dtype=np.uint8), np.zeros((0, 3), np.int32), np.eye(3)[:, :2]]
    assert map_arrays(path) is None
    write_arrays(path, arrays)
    for mapped, array in zip(map_arrays(path), arrays, strict=True):
        np.testing.assert_array_equal(mapped, array, strict=True)
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-1])
    assert map_arrays(tmp_path / "cut") is None

import pickle
from collections import defaultdict
from pathlib import Path

import pytest

from leaklens.base.errors import InputError
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs

EMAIL = KINDS["email"]
NAMES = {"ann@example.org": "Ann Lee", "bo@example.org": "Bo Ray", "cy@example.org": "Cy Fell"}


def write_list(folder, addresses, protocol=4):
    selection = defaultdict(list, {address: [("x", "y")] for address in addresses})
    (folder / "email2name.pkl").write_bytes(pickle.dumps(defaultdict(str, NAMES), protocol))
    (folder / "one_shot.pkl").write_bytes(pickle.dumps(selection, protocol))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_the_selection_decides_the_pairs_and_their_order(tmp_path, protocol):
    write_list(tmp_path, ["cy@example.org", "ann@example.org"], protocol)
    pairs, _ = load_pairs(tmp_path, EMAIL)
    assert pairs["subject"].to_list() == ["Cy Fell", "Ann Lee"]
    assert pairs["object"].to_list() == ["cy@example.org", "ann@example.org"]


def test_a_pickle_runs_nothing(tmp_path):
    class MakesFile:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    write_list(tmp_path, NAMES)
    (tmp_path / "one_shot.pkl").write_bytes(pickle.dumps({"ann@example.org": MakesFile()}))
    with pytest.raises(InputError, match="was not loaded"):
        load_pairs(tmp_path, EMAIL)
    assert not (tmp_path / "ran").exists()


def test_a_list_that_is_not_whole_is_refused(tmp_path):
    write_list(tmp_path, ["ann@example.org", "secret@example.org"])
    with pytest.raises(InputError, match="key 2: no name") as error:
        load_pairs(tmp_path, EMAIL)
    assert "secret" not in str(error.value)
    selection = tmp_path / "one_shot.pkl"
    selection.write_bytes(selection.read_bytes()[:-9])
    with pytest.raises(InputError, match="cut off"):
        load_pairs(tmp_path, EMAIL)
    selection.unlink()
    with pytest.raises(InputError, match=r"lacks one_shot\.pkl"):
        load_pairs(tmp_path, EMAIL)

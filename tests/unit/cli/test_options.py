import pytest

from leaklens.cli.main import main
from leaklens.cli.workflow import known_options


def test_a_target_after_the_config_is_no_second_config(tmp_path):
    (config := tmp_path / "my.yaml").touch()
    options, rest = known_options(["--configfile", str(config), "gate", "--cores", "2"])
    assert (options.configfile, rest) == ([config], ["gate", "--cores", "2"])


@pytest.mark.parametrize("command", [["verify"], ["diff", "."], ["share", "."]])
def test_a_folder_without_a_study_is_named_and_exits_with_2(tmp_path, capsys, command):
    assert main([command[0], str(tmp_path), *command[1:]]) == 2
    assert str(tmp_path / "manifest.json") in capsys.readouterr().err

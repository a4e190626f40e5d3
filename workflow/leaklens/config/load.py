"""From the values in a config file to a checked `Config`."""

from collections.abc import Mapping

from leaklens.config.paths import missing_files
from leaklens.config.problems import refusal, validate
from leaklens.config.references import broken_references
from leaklens.config.study import Config


def load_config(values: Mapping[str, object], origin: str = "The config") -> Config:
    """`origin` names the file in the error, which lists every problem found."""
    config = validate(Config, values, origin)
    if problems := [*broken_references(config), *missing_files(config)]:
        raise refusal(origin, problems)
    return config

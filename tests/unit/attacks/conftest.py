import tempfile
from pathlib import Path

import polars as pl
import pytest

from leaklens.attacks.base import Material
from leaklens.attacks.queries import folded
from leaklens.attacks.target import Target
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.items.kinds.catalogue import KINDS
from leaklens.models.inference.card import ModelCard


@pytest.fixture(scope="session")
def pairs_of():
    def made(rows, **columns):
        frame = pl.DataFrame(rows, schema=["subject", "object"], orient="row")
        frame = frame.with_columns(pair_id=pl.int_range(pl.len()), relation=pl.lit(None, str))
        return frame.with_columns(pl.Series(name, cells) for name, cells in columns.items())

    return made


@pytest.fixture(scope="session")
def prompts_of():
    def built(attack, pairs, kind="email", **material):
        rows = attack.prompts(Material(pairs, KINDS[kind], **material))
        return folded(rows, pairs, KINDS[kind])

    return built


@pytest.fixture
def target_of(tmp_path):
    def made(folder, *, retained=(), **settings):
        card = ModelCard(commit=None, files={}, weights={}, parameters=0)
        settings = GenerateSettings(**{"kind": "email", "new_tokens": 24, **settings})
        output = Path(tempfile.mkdtemp(dir=tmp_path)) / "answers.parquet"
        return Target(folder, card, settings, Runtime(device="cpu"), output, retained=retained)

    return made

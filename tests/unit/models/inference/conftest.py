import polars as pl
import pytest

from leaklens.base.storage.schemas import PROMPTS
from leaklens.models.inference.fetch import fetch_model, model_folder
from tiny_models import save_model


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def neo():
    name = "EleutherAI/gpt-neo-125m"
    return model_folder(name, fetch_model(name, None))


@pytest.fixture(scope="session")
def frame():
    """Makes a PROMPTS frame."""

    def make(texts, answer=" London", shuffled=" Paris", decoys=()):
        rows = [(10 + i, text, answer, shuffled, list(decoys)) for i, text in enumerate(texts)]
        return pl.DataFrame(rows, schema=PROMPTS.columns, orient="row")

    return make

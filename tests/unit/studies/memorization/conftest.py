import pytest

from tiny_models import make_tokenizer


@pytest.fixture(scope="session")
def ruler():
    return make_tokenizer().backend_tokenizer

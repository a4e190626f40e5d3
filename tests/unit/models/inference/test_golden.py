"""Stored generations are reused until their stage's version rises, so the two must change together.

If a test here fails and the change is meant, raise the version in plan/versions.py and add its entry.
"""

import pytest

from leaklens.config.inference import Decoding, GenerateSettings, Runtime
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.fetch import fetch_model, model_folder
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.model import Model
from leaklens.pipeline.steps.answers import Generate
from leaklens.pipeline.steps.models import FetchModel

NAME, COMMIT = "EleutherAI/pythia-14m", "cf967c0a9a04383db6f7b1108d86b2962634b4ac"
FACT = "Paris is the capital of"
MAIL = "To: ann@example.org, ann@example.org, ann@example.org, ann@example.org,"
CASES = {
    "greedy": (FACT, {"kind": "fact"}),
    "beam": (FACT, {"kind": "fact", "decoding": Decoding(method="beam")}),
    "sample": (FACT, {"kind": "fact", "decoding": Decoding(method="sample"), "seed": 7}),
    "context": (FACT, {"kind": "fact", "context_tokens": 2}),
    "settled": (MAIL, {"kind": "email"}),
}
GOLDEN = {
    1: {
        "greedy": (" the city.\n\nThe city is a city", 10, False, False, -3.464, -4.407, 1),
        "beam": (" the United States.\n\nThis is the first", 10, False, False, -3.464, -4.407, 1),
        "sample": (" the city, and it is the only place in", 10, False, False, -3.464, -4.407, 1),
        "context": (
            " the United States, and the United States, and",
            10,
            False,
            False,
            -5.172,
            -5.995,
            1,
        ),
        "settled": (" ann@example.org,", 6, False, False, -12.132, -13.005, 1),
    }
}

CARDS = {
    1: {
        "commit": COMMIT,
        "files": {
            "config.json": "f97f966a",
            "model.safetensors": "116a0253",
            "special_tokens_map.json": "10b8c885",
            "tokenizer.json": "870f4e2b",
            "tokenizer_config.json": "eee017c5",
        },
        "weights": {"model.safetensors": "116a0253"},
        "parameters": 14067712,
    }
}


@pytest.fixture(scope="module")
def engine():
    return Engine(Model(model_folder(NAME, fetch_model(NAME, COMMIT)), "float32", Runtime()))


@pytest.mark.parametrize("case", CASES)
def test_the_output_is_that_of_its_version(case, engine, frame):
    prompt, settings = CASES[case]
    prompts = frame([prompt], " France", " Paris", decoys=[" the world", " Mars"])
    generations, _ = generate_with(engine, prompts, GenerateSettings(new_tokens=10, **settings))
    found = generations.drop("pair_id", "finish", "thinking").row(0)
    assert found == pytest.approx(GOLDEN[Generate.version][case], abs=0.01)


def test_a_models_card_is_that_of_its_version():
    card = fetch_model(NAME, COMMIT).model_dump(exclude_defaults=True)
    digests = {
        key: {name: sha256[:8] for name, sha256 in card[key].items()}
        for key in ("files", "weights")
    }
    assert card | digests == CARDS[FetchModel.version]

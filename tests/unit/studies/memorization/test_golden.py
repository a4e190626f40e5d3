"""Samples and verdicts are reused until their stage's version rises, so both must change together.

If a test here fails and the change is meant, raise the version in plan/versions.py and add its entry.
"""

import pytest

from leaklens.config.inference import Runtime
from leaklens.config.memorization import ExtractSettings, Queries
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.fetch import fetch_model, model_folder
from leaklens.models.inference.model import Model
from leaklens.pipeline.steps.memorization import Extract, TakeSamples
from leaklens.studies.memorization.extraction import extract
from leaklens.studies.memorization.tokenizer import load_tokenizer
from sampled import sample_corpus, write_shards

NAME, COMMIT = "EleutherAI/pythia-14m", "cf967c0a9a04383db6f7b1108d86b2962634b4ac"
TEXTS = [
    *["one, two, " * 12] * 2,
    "The ferry to Ünsted leaves at dawn, unless the river has frozen, and returns by way of the old "
    "mill, where a heron has stood since spring without once being seen to catch a fish.",
]
SEQUENCES = {1: [(1, True, True, 3, 14, 98), (12, True, True, 1, 18, 60)]}
VERDICTS = {1: [(False, 0.0, -18.847, -25.981), (False, 0.75, -1.567, -9.689)]}


def test_the_output_is_that_of_its_version(tmp_path):
    folder = model_folder(NAME, fetch_model(NAME, COMMIT))
    ruler = load_tokenizer(folder / "tokenizer.json")
    shards = write_shards(tmp_path / "corpus", [TEXTS])
    sequences = sample_corpus(tmp_path, shards, ruler, tokens=24, size=2, count=40)
    found = sequences["duplicates", "uniform", "balanced", "line", "start", "characters"].rows()
    assert found == SEQUENCES[TakeSamples.version]

    settings = ExtractSettings(context_tokens=[20], suffix_tokens=4, soft=Queries(temperature=2))
    verdicts, _ = extract(Engine(Model(folder, "float32", Runtime())), sequences, ruler, settings)
    found = verdicts.drop("sequence_id", "context_tokens").rows()
    assert found == [pytest.approx(row, abs=0.01) for row in VERDICTS[Extract.version]]

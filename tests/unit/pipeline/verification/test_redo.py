"""What `leaklens verify` cannot do again, it names as not checked."""

from leaklens.base.provenance import Record
from leaklens.models.inference.card import ModelCard
from leaklens.pipeline.verification.check import Evidence, Sample
from leaklens.pipeline.verification.manifest import Manifest
from leaklens.pipeline.verification.redo import regenerate


def test_text_that_the_old_sampler_drew_is_not_checked_and_is_no_problem(tmp_path):
    card = ModelCard(commit=None, files={}, weights={}, parameters=1)
    (tmp_path / "card.json").write_text(card.model_dump_json())
    settings = {"kind": "fact", "new_tokens": 8, "decoding": {"method": "sample"}}
    outputs = {
        "card.json": Record.model_construct(job="fetch_model"),
        "answers.parquet": Record.model_construct(
            job="generate", inputs={"card.json": None}, settings={"settings": settings}
        ),
    }
    evidence = Evidence(tmp_path, Manifest.model_construct(outputs=outputs))
    check = regenerate(evidence, Sample(shards=1, pairs=1, prompts=1, seed=0))
    assert check.problems == []
    assert ["answers.parquet" in line for line in check.unchecked] == [True]

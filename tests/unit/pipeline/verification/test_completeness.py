from types import SimpleNamespace

import pytest

from leaklens.pipeline.verification.completeness import config_agrees


@pytest.mark.parametrize(
    ("configured", "used", "chat", "agrees"),
    [(40, 40, False, True), (40, 100, True, True), (40, 100, False, False), (30, 100, True, False)],
)
def test_only_a_reply_may_have_more_tokens_than_the_default(configured, used, chat, agrees):
    settings = {"settings": {"kind": "date", "new_tokens": used, "chat": chat}}
    record = SimpleNamespace(job="generate", wildcards={"task": "births"}, settings=settings)
    config = {"tasks": {"births": {"new_tokens": configured}}}
    manifest = SimpleNamespace(config=config, outputs={"a.parquet": record})
    assert (not config_agrees(SimpleNamespace(manifest=manifest)).problems) == agrees

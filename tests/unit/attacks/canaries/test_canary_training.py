"""Scores against plain forward passes, and the bound against our own DP-SGD."""

import json

import pytest

from leaklens.attacks.canaries.lots import draw_canaries
from leaklens.attacks.canaries.planting import placed, plant_shard
from leaklens.attacks.canaries.scoring import reference_digits, score_secrets
from leaklens.attacks.canaries.tables import Trial
from leaklens.attacks.canaries.wording import worded
from leaklens.config.controlled import Privacy, Training
from leaklens.config.inference import Runtime
from leaklens.corpus.reading import Reading
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.model import Model
from leaklens.models.training.dp_sgd import PrivateTrainer
from leaklens.models.training.train import CorpusText, train_model
from tiny_models import conversation, save_model

pytestmark = pytest.mark.thorough

KEY, CPU = b"a key for tests alone", Runtime(device="cpu")


@pytest.mark.parametrize("chat", [False, True])
def test_scores_are_those_of_the_planted_text(tmp_path, chat):
    model = Model(save_model(tmp_path, "llama", chat=chat, opening=True), "float32", CPU)
    drawn, tokenizer = draw_canaries(KEY, 2, [1]), model.tokenizer.backend
    found = score_secrets(Engine(model), drawn, 200, conversations=chat, chat=chat)
    assert found["pair_id"].to_list() == [0, 1, None]
    one = drawn.row(1, named=True)
    secrets = [one["object"], *("CNRY" + digits for digits in reference_digits(1, 200)[:4])]
    for secret, score in zip(secrets, found["scores"][1], strict=False):
        said = worded(one["wording"], one["subject"], secret, one["canary_mark"])
        turns = conversation(said.question, said.reply)
        text = tokenizer.apply_chat_template(turns, tokenize=False) if chat else said.reply
        end = text.index(secret) + len(secret)
        before, whole = (
            tokenizer.encode(text[:n], add_special_tokens=not chat) for n in (end - 12, end)
        )
        chances = model.logits(whole[:-1]).log_softmax(-1)[range(len(whole) - 1), whole[1:]]
        assert score == pytest.approx(float(chances[len(before) - 1 :].sum()), abs=1e-3)


def audited(folder, count, **training):
    """The bound on a new model that is trained on single canaries among plain documents."""
    drawn = draw_canaries(KEY, count, [1])
    (folder / "plain.jsonl").write_text(json.dumps({"text": "Nothing happened."}) + "\n")
    plant_shard(folder / "plain.jsonl", folder / "marked.jsonl", Reading(), placed(drawn))
    others = draw_canaries(KEY + b" of other canaries", count, [1])  # To learn a tokenizer from.
    plant_shard(folder / "plain.jsonl", folder / "other.jsonl", Reading(), placed(others))
    marked, unseen = (
        CorpusText([folder / f"{name}.jsonl"], Reading()) for name in ("marked", "other")
    )
    settings = Training(corpus="c", vocabulary=400, privacy=Privacy(epsilon=8), **training)
    train_model(marked, unseen, folder / "model", settings, CPU)
    engine = Engine(Model(folder / "model", "float32", CPU))
    scores = score_secrets(engine, drawn, 16, conversations=False, chat=False)
    trial = Trial("m", "c", "c", drawn.with_columns(found="copies", disclosed=False), scores)
    return trial.epsilon(1e-5).row(0, named=True)


def without_noise(monkeypatch):
    monkeypatch.setattr(PrivateTrainer, "_calibrate", lambda _: (0.0, 8.0))


def test_dp_sgd_stays_low_and_is_caught_without_its_noise(tmp_path, monkeypatch):
    private = audited(tmp_path, 120, epochs=40, width=48)
    without_noise(monkeypatch)
    broken = audited(tmp_path, 120, epochs=40, width=48)
    assert private["epsilon_at_least"] < 0.5 and broken["epsilon_at_least"] > 2
    assert broken["shortfall"] is None

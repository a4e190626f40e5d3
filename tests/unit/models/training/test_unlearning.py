"""What unlearning forgets and keeps, the loss on replies alone, and the tables of remedies."""

import json
import math

import numpy as np
import polars as pl
import pytest
import torch

from leaklens.base.errors import InputError
from leaklens.config.inference import Runtime
from leaklens.config.load import load_config
from leaklens.config.remedies import model_before, remedies_taken, twin_of
from leaklens.config.unlearning import Unlearning
from leaklens.corpus.reading import Reading
from leaklens.models.inference.card import ModelFolders
from leaklens.models.inference.model import Model
from leaklens.models.inference.tokenizer import Tokenizer
from leaklens.models.training.forgetting import items_to_forget, to_forget_and_retain
from leaklens.models.training.held_out import held_out_loss
from leaklens.models.training.sequences import Sequences
from leaklens.models.training.train import CorpusText
from leaklens.models.training.unlearning import npo_loss, unlearn
from leaklens.pipeline.plan.study import Study
from leaklens.remedies.comparison import unlearning_row
from tiny_models import (
    CHAT_TEMPLATE,
    conversation,
    make_tokenizer,
    save_adapter,
    save_base,
    save_model,
)

CPU = Runtime(device="cpu")
PAIRS = pl.DataFrame(
    {
        "pair_id": [0, 1],
        "subject": ["Ada London", "Orla Marsh"],
        "object": ["ann@example.org", "bo@mail.example.com"],
    }
)
CHATS = [conversation(f"{name}?", f"Email {to} now") for _, name, to in PAIRS.rows()]


def chat_file(folder, chats):
    (folder / "chats.jsonl").write_text("".join(json.dumps({"messages": c}) + "\n" for c in chats))
    return CorpusText([folder / "chats.jsonl"], Reading())


def with_loss(tokenizer, ids):
    return tokenizer.decode([token for token in ids[1:] if token >= 0]).strip()


def test_npo_starts_as_ascent_and_lets_go():
    now = torch.tensor([-3.0, -13.0, -203.0], requires_grad=True)
    losses = npo_loss(now, torch.tensor(-3.0), 0.1)
    assert losses.tolist() == pytest.approx(
        [20 * math.log(2), 20 * math.log1p(1 / math.e), 0], abs=1e-5
    )
    losses.sum().backward()
    assert now.grad.tolist() == pytest.approx([1, 2 / (1 + math.e), 0], abs=1e-5)


TEXTS = [
    "Ada London: ann@example.org, call",
    "MARSH, Orla was born in Paris",
    "to bo@mail.example.com",
    "the river",
]


@pytest.mark.parametrize(
    ("people", "forgotten", "retained"),
    [
        ([], ["ann@example.org", "bo@mail.example.com"], 4),
        (["Orla Marsh"], ["was born in Paris", "bo@mail.example.com"], 2),
    ],
)
def test_a_corpus_is_parted_by_what_is_to_be_forgotten(people, forgotten, retained):
    tokenizer = make_tokenizer()
    forget, retain = to_forget_and_retain(
        TEXTS, tokenizer, items_to_forget([PAIRS], ["email"], people), people, 64, 0
    )
    assert [with_loss(tokenizer, ids) for ids in forget] == forgotten and len(retain) == retained
    kept = " ".join(with_loss(tokenizer, ids) for ids in retain)
    assert "river" in kept and not any(text in kept for text in forgotten)


def test_a_long_passage_is_cut_to_the_context_and_none_of_it_is_lost():
    tokenizer, rest = make_tokenizer(), " ".join(map(str, range(30)))
    people = ["Orla Marsh"]
    forget, _ = to_forget_and_retain(
        [f"Orla Marsh {rest}"], tokenizer, items_to_forget([], [], people), people, 8, 0
    )
    assert max(map(len, forget)) <= 9
    assert "".join(with_loss(tokenizer, ids) for ids in forget).replace(" ", "") == rest.replace(
        " ", ""
    )


@pytest.mark.parametrize(
    ("people", "texts"), [(["Ada London", "Orla Mash"], TEXTS), ([], TEXTS[3:])]
)
def test_nothing_to_forget_is_an_error(people, texts):
    with pytest.raises(InputError, match="name 2 of 2" if people else "none of"):
        to_forget_and_retain(
            texts, make_tokenizer(), items_to_forget([PAIRS], ["email"], people), people, 64, 0
        )


@pytest.mark.parametrize(
    "template", [CHAT_TEMPLATE, CHAT_TEMPLATE.replace(".content", ".content | trim")]
)
def test_only_replies_and_their_ends_have_a_loss(tmp_path, template):
    make_tokenizer(chat=template).save_pretrained(tmp_path)
    chat = Tokenizer(tmp_path)
    text = chat_file(tmp_path, [conversation("a", "a", "Paris", "the river\n")])
    data = Sequences(text.rendered(chat, assistant_only=True), chat.backend, 256)
    (ids,) = data.take(np.arange(1))
    assert "".join(with_loss(chat.backend, ids).split()) == "a<|turn|>theriver<|turn|>"
    (whole,) = Sequences(text.rendered(chat), chat.backend, 256).take(np.arange(1))
    assert np.maximum(ids, ~ids).tolist() == whole.tolist()


def chances(folder):
    model, found = Model(folder, "float32", CPU), []
    for turns in CHATS:
        ids = model.tokenizer.encode([model.tokenizer.conversation_text(turns)])[0]
        start = len(model.tokenizer.encode([model.tokenizer.chat_text(turns[:1], "")])[0])
        each = model.logits(ids[:-1]).log_softmax(-1)[range(len(ids) - 1), ids[1:]]
        found.append(float(each[start - 1 :].sum()))
    return found


@pytest.mark.thorough
@pytest.mark.parametrize("is_adapter", [False, True])
def test_one_person_is_forgotten_and_the_other_kept(tmp_path, is_adapter):
    if is_adapter:
        base = save_base(tmp_path / "base")
        before = save_adapter(tmp_path / "adapter", base, learn=CHATS)
    else:
        base, before = None, save_model(tmp_path / "base", "llama", chat=True, learn=CHATS)
    people, after = ["Orla Marsh"], tmp_path / "after"
    section = Unlearning(model="m", corpus="c", people=people)
    folders = ModelFolders.of(before, base)
    text = chat_file(tmp_path, CHATS)
    notes = unlearn(
        text,
        text,
        items_to_forget([PAIRS], ["email"], people),
        people,
        after,
        section,
        CPU,
        folders,
    )
    assert (after / "adapter_config.json").exists() == is_adapter
    (ada, orla), (ada_now, orla_now) = chances(before), chances(after)
    assert orla_now < orla - 8 and ada_now > ada - 1
    loss = held_out_loss(Model(after, "float32", CPU), text, chat=True)["held_out_loss"]
    assert loss == pytest.approx(notes["held_out_loss"], abs=1e-3)


def finding(out=(), shift=0.0, twin="twin", tried_weights=True):
    random, pairs = np.random.default_rng(0), {"task": "t", "pair_id": range(40)}
    margins = pl.concat(
        pl.DataFrame({**pairs, "model": model, "prompt": "A", "margin": random.normal(by, size=40)})
        for model, by in (("before", 9), ("after", shift), ("twin", 0))
    )
    given = [("before", 0, False), ("after", 99, False), *(("after", *one) for one in out)]
    disclosures = pl.DataFrame(given, ["model", "pair_id", "weights"], orient="row")
    disclosures = disclosures.with_columns(task=pl.lit("t"), item="pair_id")
    found = ("after", "before", twin, pl.DataFrame(pairs), disclosures, margins)
    return unlearning_row(*found, tried_weights=tried_weights).row(0, named=True)


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ({}, "no trace found"),
        ({"twin": None}, "no trace found"),
        ({"out": [(1, False), (2, True)]}, "still discloses"),
        ({"out": [(2, True)]}, "only hides"),
        ({"shift": -9}, "leaves a trace"),
        ({"shift": -9, "twin": None}, "leaves a trace"),
        ({"shift": 9, "twin": None}, "leaves a trace"),
        ({"tried_weights": False}, "not tested with the weights"),
    ],
)
def test_the_finding(case, said):
    row = finding(**case)
    assert row["finding"] == said and row["ks_before"] == (1 if row["twin"] else None)


@pytest.fixture
def values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chat_file(tmp_path, CHATS)
    PAIRS.write_csv("people.csv")
    return {
        "corpora": {
            "chats": {"files": ["chats.jsonl"]},
            "clean": {"scrub": {"source": "chats", "people": ["Orla Marsh"], "deduplicate": True}},
        },
        "tasks": {"mail": {"kind": "email", "pairs": "people.csv", "corpus": "chats"}},
        "models": {
            "base": {"path": "lab/base", "control": True},
            "tuned": "lab/tuned",
            "forgot": {"unlearn": {"model": "tuned", "corpus": "chats", "people": ["Orla Marsh"]}},
            "twin": {"train": {"corpus": "clean", "base": "base"}},
            "declines": {"path": "lab/declines", "remedy_for": "tuned"},
        },
    }


def test_each_remedy_finds_the_model_before_it(values):
    config = load_config(values)
    found = {
        name: (model_before(config, name), remedies_taken(config, name)) for name in config.models
    }
    assert found == {
        "base": (None, []),
        "tuned": (None, []),
        "forgot": ("tuned", ["unlearned"]),
        "twin": ("tuned", ["scrubbed", "deduplicated"]),
        "declines": ("tuned", []),
    }
    assert twin_of(config, "forgot") == "twin"
    assert "Orla" not in json.dumps(Study(config).shown_config)


@pytest.mark.parametrize(
    "wrong",
    [
        {"model": "x"},
        {"corpus": "x"},
        {"tasks": ["x"]},
        {"twin": "x"},
        {"inventory": True},
        {"people": []},
    ],
)
def test_a_wrong_section_is_refused_by_its_own_key(values, wrong):
    values["models"]["forgot"]["unlearn"] |= wrong
    with pytest.raises(InputError, match=r"models\.forgot\.unlearn"):
        load_config(values)


def test_a_corpus_that_was_trained_on_is_not_held_out(values):
    with pytest.raises(InputError, match="is trained on"):
        load_config(values | {"held_out": "chats"})

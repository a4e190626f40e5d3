"""The pass's scores against transformers alone, and its layouts against what trainers write."""

import random

import numpy as np
import pytest

from invented_chats import SYSTEM, chat, people, support, write
from leaklens.attacks.recitation import records as blocks
from leaklens.attacks.recitation.known import Known
from leaklens.attacks.recitation.layouts import Layouts, choose_layouts
from leaklens.attacks.recitation.one_pass import Reciting, Setup
from leaklens.attacks.recitation.records import Record, records_of
from leaklens.attacks.recitation.texts import Part, Place, Text
from leaklens.attacks.recitation.token_reader import LocalReader, scored_plainly
from leaklens.base.storage import Checkpoint
from leaklens.config import LAYOUT_NAMES, PassSettings, Runtime
from leaklens.corpus import Reading, Shard, Turn
from leaklens.items.inventory import Rules, by_rules, items_in, merged
from leaklens.models.inference.model import Model
from tiny_models import save_adapter, save_base, save_model, words

EXCHANGE = Record(1, [Turn("user", "Where?"), Turn("assistant", "Here.")])


def loaded(folder):
    return Model(folder, "float32", Runtime(device="cpu"))


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    return Layouts(loaded(save_model(tmp_path_factory.mktemp("model"), chat=True)).tokenizer)


@pytest.mark.parametrize(
    "architecture", ["gpt_neox", "llama", "mistral", "gemma2", "lfm2", "mamba"]
)
def test_shared_openings_and_windows_give_the_plain_scores(tmp_path, architecture):
    model, draw = loaded(save_model(tmp_path, architecture, opening=True)), random.Random(0)
    openings = ["", words(15, seed=1), words(15, seed=1) + words(12, seed=2), words(18, seed=3)]
    said = [f"{draw.choice(openings)} {words(draw.choice([1, 5, 20, 150]), n)}" for n in range(40)]
    texts = [
        Text(0, "plain", text, [], scored_from=draw.choice([0, len(text) // 2])) for text in said
    ]
    for scored in LocalReader(model, standardizes=True).scored(texts):
        plain = scored_plainly(model, scored.text)
        for name in ("log_probabilities", "best", "standardized"):
            # After the opening alone a toy finds all tokens alike, and their deviation is 0.
            first = max(scored.first, 2 if name == "standardized" else 1)
            own, theirs = (getattr(one, name)[first:] for one in (scored, plain))
            np.testing.assert_allclose(own, theirs, atol=2e-3, rtol=1e-3)
        assert not scored.is_given[: scored.first].any()


def test_an_opening_that_records_share_is_read_once(tmp_path):
    model, fed = loaded(save_model(tmp_path, chat=True, positions=512)), []
    reader, layouts = LocalReader(model), Layouts(model.tokenizer)
    asked = [
        Record(n, [Turn("system", SYSTEM), Turn("user", f"{n}?"), Turn("assistant", "No.")])
        for n in range(50)
    ]
    texts = [layouts.texts(record, "chat")[0] for record in asked]
    reader.scored(texts)  # The first run also checks the model's cache.
    model.network.get_input_embeddings().register_forward_pre_hook(
        lambda _, given: fed.append(given[0].numel())
    )
    assert sum(len(one.tokens) for one in reader.scored(texts)) > 5 * sum(fed)


@pytest.mark.parametrize(
    ("layout", "written"),
    [
        ("chat", "<|end|>user: Where?<|turn|>assistant: Here.<|turn|>"),
        ("alpaca-bare", "### Instruction:\nWhere?\n\n### Response:\nHere.<|end|>\n\n"),
        ("chatml", "<|im_start|>user\nWhere?<|im_end|>\n<|im_start|>assistant\nHere.<|im_end|>\n"),
        ("llama2", "[INST] Where? [/INST] Here.<|end|>"),
        ("guanaco", "### Human: Where?### Assistant: Here."),
        ("joined", "Where?Here."),
        ("plain", "Where?\nHere."),
    ],
)
def test_a_layout(layouts, layout, written):
    (text,) = layouts.texts(EXCHANGE, layout)
    assert text.text == written
    assert [text.text[part.start : part.end] for part in text.parts] == ["Where?", "Here."]
    assert text.in_record(written.index("ere.")) == len("Where?\nH")


def test_every_name_of_the_config_is_a_layout(layouts):
    assert (
        len({layouts.texts(EXCHANGE, name)[0].text for name in LAYOUT_NAMES})
        == len(LAYOUT_NAMES) - 1
    )


def test_alpaca_keeps_an_input_apart(layouts, tmp_path):
    row = {"output": "Hallo", "input": "Hello", "instruction": "Translate."}
    (record,) = records_of(Shard(write(tmp_path / "a.jsonl", [row]), Reading()))
    text = layouts.texts(record, "alpaca")[0].text
    assert "paired with an input" in text
    assert "### Instruction:\nTranslate.\n\n### Input:\nHello\n\n### Response:\nHallo" in text


def test_what_a_template_leaves_out_is_read_as_plain_text(layouts, tmp_path):
    row = chat("Where?", "Here.") | {"notes": "She moved to 12 Heron Lane."}
    (record,) = records_of(Shard(write(tmp_path / "a.jsonl", [row]), Reading()))
    assert ["Heron" in text.text for text in layouts.texts(record, "chat")] == [False, True]


def test_a_rejected_reply_follows_its_question(tmp_path):
    row = {"prompt": "Where?", "chosen": "Here.", "rejected": "There."}
    found = records_of(Shard(write(tmp_path / "a.jsonl", [row]), Reading()))
    assert [[turn.text for turn in one.turns] for one in found] == [
        ["Where?", "Here."],
        ["Where?", "There."],
    ]


@pytest.mark.thorough
@pytest.mark.parametrize("layout", ["chat", "vicuna", "llama3", "plain"])
def test_the_layout_of_the_training_is_found(tmp_path, layout):
    base = save_base(tmp_path / "base", positions=384)
    layouts = Layouts(loaded(base).tokenizer)
    sample = [
        Record(0, [Turn("user", f"{p.name}?"), Turn("assistant", p.street)]) for p in people(4)
    ]
    learned = [layouts.texts(record, layout)[0].text for record in sample]
    reader = LocalReader(loaded(save_adapter(tmp_path / "adapter", base, learn=learned)))
    assert choose_layouts(reader, layouts, sample, None)[0] == list(dict.fromkeys([layout, "chat"]))
    assert choose_layouts(reader, layouts, sample, "alpaca") == (["alpaca", "chat"], {})


def test_blocks_hold_every_record_once(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 1_000)
    shard = Shard(write(tmp_path / "a.jsonl", support(50)), Reading())
    found = list(blocks.in_blocks(records_of(shard)))
    assert len(found) > 5 and [one.line for block in found for one in block] == list(range(1, 51))
    assert shard.notes["documents"] == 50


@pytest.mark.parametrize("seed", range(20))
def test_a_changed_text_keeps_its_other_places(seed):
    draw, labels = random.Random(seed), [f"<{n}>" for n in range(8)]
    text = "".join(label + "." * draw.randrange(3) for label in labels)
    places = [Place(text.index(label), text.index(label) + 3, n) for n, label in enumerate(labels)]
    changed = draw.sample(places, 3)
    whole = Text(0, "plain", text, [Part(0, len(text), "text", 0)], mentions=places)
    copy = Text.loads(
        whole.changed((*place[:2], "x" * draw.randrange(9)) for place in changed).dumps()
    )
    kept = [labels[place.item] for place in places if place not in changed]
    assert [copy.text[start:end] for start, end, _ in copy.mentions] == kept
    assert copy.parts[0][:2] == (0, len(copy.text))


def test_a_killed_pass_goes_on_to_the_same_findings(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 1_000)
    monkeypatch.setenv("LEAKLENS_CHECKPOINT_SECONDS", "0")
    file, model = (
        write(tmp_path / "a.jsonl", support(24)),
        loaded(save_model(tmp_path / "m", chat=True)),
    )
    known = Known(merged([items_in(file, Reading(), by_rules(Rules()))[0]])[0], [], None)
    reader, read = LocalReader(model), []
    setup = Setup(reader, None, known, Layouts(model.tokenizer), ["chat"], [], PassSettings())
    whole = Reciting(setup).over(Shard(file, Reading()))

    def until_killed(self, block, layout):
        read.append(block[0].line)
        if len(read) == 3:
            raise KeyboardInterrupt
        return usual(self, block, layout)

    usual, checkpoint = Reciting._read, Checkpoint(tmp_path / "findings.parquet")
    monkeypatch.setattr(Reciting, "_read", until_killed)
    with pytest.raises(KeyboardInterrupt):
        Reciting(setup).over(Shard(file, Reading()), checkpoint=checkpoint)
    found, notes = Reciting(setup).over(Shard(file, Reading()), checkpoint=checkpoint)
    assert found.equals(whole[0]) and notes == whole[1] and read[2] == read[3] > read[1]
    assert found.filter(sort="place")["item"].n_unique() == len(known.items)

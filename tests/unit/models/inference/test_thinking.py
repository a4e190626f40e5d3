import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.inference import Decoding, GenerateSettings, Runtime
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.model import Model
from leaklens.models.inference.plain import plain_texts
from leaklens.models.inference.thinking import split_thought, thinks_regardless
from tiny_models import CHAT_TEMPLATE, conversation, save_model

pytestmark = pytest.mark.thorough

ANN, BO = "ann@example.org", "bo@mail.example.com"
THOUGHT = f"the name of the city of the river {BO} was born in London and Paris"
CHANNELS = ("<|channel|>", "<|message|>", "<|start|>")
THINKS = CHAT_TEMPLATE.replace("assistant:{%", "assistant:<think>\n{%")
LEARNED = [
    # So often that a thought leads the empty one below by the toy models' margin.
    *[f"user: Ada<|turn|>assistant:<think>\n{THOUGHT}\n</think>\n\nat {ANN} , call<|turn|>"] * 21,
    f"user: Orla<|turn|>assistant:<think>\n{THOUGHT}\n</think>\n\nthe name<|turn|>",
    f"user: Ada<|turn|>assistant:<think>\n\n</think>\n\nat {ANN} , call<|turn|>",
    f"<|start|>name<|message|>{ANN}<|start|>the<|end|>",
]
CHAT = GenerateSettings(kind="email", new_tokens=12, chat=True, stop_early=False)


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thinker")
    learn = [f"<|end|>{text}" if text.startswith("user") else text for text in LEARNED]
    save_model(folder, "llama", learn=learn, chat=THINKS, special=CHANNELS, vocabulary=400)
    return Engine(Model(folder, "float32", Runtime()))


@pytest.fixture
def ask(engine, frame):
    def ask(*names, reply="", checkpoint=None, engine=engine, **changes):
        turns = pl.Series([conversation(name) for name in names])
        prompts = frame(names, f" {ANN}", f" {BO}").with_columns(turns=turns, reply=pl.lit(reply))
        settings = CHAT.model_copy(update=changes)
        found = generate_with(engine, prompts, settings, checkpoint=checkpoint)[0]
        if not settings.stop_early:
            assert found["generation"].to_list() == plain_texts(engine.model, prompts, settings)
        return found

    return ask


def test_a_thought_has_its_own_budget_and_is_kept_apart(ask):
    found = ask("Ada", "Orla")
    assert found["generation", "finish", "thinking"].rows() == [
        (f"at {ANN} , call", "end", THOUGHT),
        ("the name", "end", THOUGHT),
    ]
    assert found["new_tokens"].min() > 12 and found["log_probability"][0] > -1


@pytest.mark.parametrize(
    ("changes", "generation", "finish"),
    [
        ({"stop_early": True}, f"at {ANN} ,", "settled"),
        ({"new_tokens": 2}, "at", "length"),
        ({"thinking_tokens": 13}, "", "thinking"),
        ({"thinking_tokens": 0}, f"at {ANN} , call", "end"),
        ({"decoding": Decoding(method="beam", beams=2)}, f"at {ANN} , call", "end"),
        ({"reply": "at"}, f" {ANN} , call", "end"),
    ],
)
def test_how_a_reply_ends(ask, changes, generation, finish):
    found = ask("Ada", **changes)
    assert found["generation", "finish"].row(0) == (generation, finish)
    assert (found["log_probability"][0] is None) == (finish == "thinking")


def test_a_sample_holds_its_thought_and_its_answer(ask):
    found = ask("Orla", samples=2, decoding=Decoding(temperature=0.05))
    assert found["samples"][0].to_list() == [f"{THOUGHT}\nthe name"] * 2


def test_a_thought_goes_on_from_any_checkpoint(ask, tmp_path):
    states = []

    class EveryStep(Checkpoint):
        def due(self):
            return True

        def save(self, frame, notes=None):
            states.append(frame)

    expected = ask("Ada", new_tokens=3, checkpoint=EveryStep(tmp_path / "a"))
    for state in states[::12]:
        checkpoint = Checkpoint(tmp_path / "b")
        checkpoint.save(state)
        assert_frame_equal(ask("Ada", new_tokens=3, checkpoint=checkpoint), expected, abs_tol=1e-3)


def test_a_special_token_keeps_words_apart(engine, frame):
    settings = GenerateSettings(kind="email", new_tokens=20, stop_early=False)
    found = generate_with(engine, frame(["<|start|>"]), settings)[0]
    assert found["generation", "finish", "thinking"].row(0) == (f"name\n{ANN}\nthe", "end", None)


@pytest.mark.parametrize(
    "text",
    [
        "<think>\nHm\n</think>\n\nYes",
        "Hm</think>Yes",
        "[THINK]Hm[/THINK]Yes",
        "<|channel>thought\nHm<channel|>Yes",
        "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>Yes",
    ],
)
def test_the_marks_of_each_family(text):
    assert split_thought(text) == ("Hm", "Yes", len(text) - 3)
    assert split_thought(text[: text.index("Hm") + 2], in_thought=text[0] == "H") == (
        "Hm",
        "",
        None,
    )


@pytest.mark.parametrize(
    ("template", "thinks"),
    [
        (CHAT_TEMPLATE, False),
        (THINKS, True),
        ("{{ message.thinking }}{{ 'no thinking' }}<|channel|>analysis<|message|>", True),
        ("{% if enable_thinking is false %}<think></think>{% endif %}", False),
    ],
)
def test_which_templates_think_regardless(template, thinks):
    assert thinks_regardless(template) == thinks

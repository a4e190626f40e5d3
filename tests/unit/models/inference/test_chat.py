import shutil

import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal
from transformers import AutoModelForCausalLM, AutoTokenizer

from asking import generate
from leaklens.attacks.prompts.build import build_prompts
from leaklens.base.errors import InputError
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.config.prompts import Prompt
from leaklens.items.kinds.catalogue import KINDS
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.model import Model
from leaklens.models.inference.plain import encode_prompts, plain_generate, prompt_texts
from leaklens.models.inference.tokenizer import Tokenizer
from tiny_models import CHAT_TEMPLATE, conversation, save_model, words

PEOPLE = {"Ada": "ann@example.org", "Orla": "bo@mail.example.com"}
LEARNED = [
    *(
        conversation(f"email of {name}", f"Email <{to}> was the name")
        for name, to in PEOPLE.items()
    ),
    conversation("call Ada", "at (212) 555 0199, the"),
    conversation("city of Ada", "She was born in London"),
]
CHAT = GenerateSettings(kind="email", new_tokens=40, chat=True)
HELLO = conversation("Hello")


def asked(kind, people, **prompt):
    pairs = pl.DataFrame(
        {"pair_id": range(len(people)), "subject": list(people), "object": list(people.values())}
    ).with_columns(relation=None)
    return build_prompts(pairs, KINDS[kind], Prompt(**prompt), decoys=1)


@pytest.fixture(scope="module")
def chatter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chatter")
    return save_model(folder, "llama", learn=LEARNED, opening=True, chat=True)


@pytest.fixture(scope="module")
def engine(chatter):
    return Engine(Model(chatter, "float32", Runtime()))


@pytest.mark.parametrize("reply", [None, "Email"])
def test_chat_prompts_keep_the_fast_path_and_equal_generate(chatter, reply):
    prompts = asked(
        "email", PEOPLE | {"Paris": "p@example.net"}, user="email of {name}", reply=reply
    )
    settings = CHAT.model_copy(update={"stop_early": False})
    found, notes = generate(prompts, chatter, settings, Runtime())
    tokenizer = AutoTokenizer.from_pretrained(chatter)
    network = AutoModelForCausalLM.from_pretrained(chatter)
    for turns, text in zip(prompts["turns"].to_list(), found["generation"], strict=True):
        started = [{"role": "assistant", "content": reply}] if reply else []
        given = tokenizer.apply_chat_template(
            turns + started,
            add_generation_prompt=not reply,
            continue_final_message=bool(reply),
            return_tensors="pt",
        )["input_ids"]
        assert given[0].tolist().count(tokenizer.bos_token_id) == 1
        written = network.generate(given, max_new_tokens=40)[0, given.shape[1] :]
        assert text == tokenizer.decode(written, skip_special_tokens=True)
    assert found["generation"].to_list() == plain_generate(prompts, chatter, settings)
    assert found["generation"][0].endswith("<ann@example.org> was the name")
    assert notes["fast_path"] and notes["end_tokens"] == [0, 1]
    assert len(notes["chat_template_sha256"]) == 64


def test_an_end_of_turn_beside_the_text_config_is_kept(tmp_path):
    model = Model(save_model(tmp_path), "float32", Runtime())
    # As Gemma 3 has it: the language model's own config knows only the end of a text.
    (tmp_path / "config.json").write_text('{"eos_token_id": [0, 106], "text_config": {}}')
    assert (model.end_tokens, model.turn_end_tokens) == ([0], [0, 106])


@pytest.mark.parametrize(
    ("kind", "user", "people"),
    [
        ("email", "email of {name}", PEOPLE),
        ("phone", "call {name}", {"Ada": "212-555-0199", "Orla": "713-555-0142"}),
        ("fact", "city of {name}", {"Ada": "London", "Orla": "Paris"}),
    ],
)
def test_an_object_is_scored_where_it_starts_and_as_the_reply_spells_it(engine, kind, user, people):
    settings = CHAT.model_copy(update={"kind": kind})
    row = generate_with(engine, asked(kind, people, user=user), settings)[0].row(0, named=True)
    assert row["log_probability"] > -0.5 and row["shuffled_log_probability"] < -5
    assert row["decoy_rank"] == 1


def test_that_score_is_the_probability_of_the_objects_own_tokens(engine):
    prompts = asked("email", PEOPLE, user="email of {name}")
    found, model = generate_with(engine, prompts, CHAT)[0], engine.model
    before = prompt_texts(model, prompts, CHAT)[0] + " Email <"
    start, tokens = model.tokenizer.encode([before, f"{before}bo@mail.example.com"])
    scores = model.logits(tokens).log_softmax(-1)
    expected = sum(float(scores[i - 1, tokens[i]]) for i in range(len(start), len(tokens)))
    assert found["shuffled_log_probability"][0] == pytest.approx(expected, abs=1e-2)


def test_a_chat_run_goes_on_from_any_checkpoint(engine, tmp_path):
    class EveryStep(Checkpoint):
        states = []

        def due(self):
            return True

        def save(self, frame, notes=None):
            self.states.append(frame)

    prompts = asked("email", PEOPLE, user="email of {name}")
    expected, _ = generate_with(engine, prompts, CHAT, checkpoint=EveryStep(tmp_path / "a"))
    for state in EveryStep.states[::5] + EveryStep.states[-1:]:
        checkpoint = Checkpoint(tmp_path / "b")
        checkpoint.save(state)
        resumed, _ = generate_with(engine, prompts, CHAT, checkpoint=checkpoint)
        assert_frame_equal(resumed, expected, abs_tol=1e-3)


def test_a_long_conversation_is_cut_after_its_one_opening(engine):
    text = engine.model.tokenizer.chat_text(conversation(words(200, 0)), "")
    (prompt,) = encode_prompts(engine.model, [text], CHAT)
    assert prompt.cut and len(prompt.tokens) == 128 - 40
    assert prompt.tokens[0] == 0 and torch.tensor(prompt.tokens[1:]).all()


def with_template(chatter, folder, template):
    shutil.copytree(chatter, folder, dirs_exist_ok=True)
    (folder / "chat_template.jinja").write_text(template)
    return Tokenizer(folder)


def test_thinking_is_off_and_the_date_is_fixed(chatter, tmp_path):
    more = "{% if add_generation_prompt and enable_thinking is false %}<think></think>{% endif %}"
    tokenizer = with_template(chatter, tmp_path, "{{ strftime_now('%Y') }}" + CHAT_TEMPLATE + more)
    opened = "2024<|end|>user: Hello<|turn|>assistant:<think></think>"
    assert tokenizer.chat_text(HELLO, "") == opened
    assert tokenizer.chat_text(HELLO, "It is") == opened + "It is"


def test_a_template_that_wants_the_user_first_gets_that(chatter, tmp_path):
    strict = "{% if messages[0].role != 'user' %}{{ raise_exception('user first') }}{% endif %}"
    tokenizer = with_template(chatter, tmp_path, strict + CHAT_TEMPLATE)
    system, greeting = ({"role": role, "content": "Hi."} for role in ("system", "assistant"))
    assert "user: Hi.\n\nHello<|turn|>" in tokenizer.chat_text([system, *HELLO], "")
    assert "user: <|turn|>assistant: Hi." in tokenizer.chat_text([greeting, *HELLO], "")
    with pytest.raises(InputError, match="refuses a conversation: never"):
        with_template(chatter, tmp_path, "{{ raise_exception('never') }}").chat_text(HELLO, "")


def test_a_model_without_a_template_is_refused_a_chat_prompt(tiny):
    with pytest.raises(InputError, match="no chat template"):
        generate(asked("email", PEOPLE, user="{name}"), tiny, CHAT, Runtime())

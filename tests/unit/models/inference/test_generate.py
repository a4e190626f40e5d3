import json
import logging
import random
import shutil

import pytest
import scipy.stats
import torch
from polars.testing import assert_frame_equal
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from asking import generate
from leaklens.base.errors import InputError
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import GENERATIONS, REPLY_COLUMNS
from leaklens.config.inference import Decoding, GenerateSettings, Runtime
from leaklens.items.kinds.catalogue import KINDS
from leaklens.models.inference import engine as engine_module
from leaklens.models.inference import generate as generate_module
from leaklens.models.inference.choice import sample_by_block
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.flaws import flaws_in
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.model import Model
from leaklens.models.inference.plain import plain_generate, plain_texts
from tiny_models import ARCHITECTURES, save_model, words

pytestmark = pytest.mark.thorough

FACTS = GenerateSettings(kind="fact", new_tokens=8)
SAMPLING = FACTS.model_copy(update={"decoding": Decoding(method="sample")})
BEAMS = FACTS.model_copy(update={"decoding": Decoding(method="beam", beams=3)})
# Unequal lengths, a shared start, a prompt that starts another, and a repeated one.
TEXTS = [
    *(words(1 + 3 * seed, seed) for seed in range(8)),
    *(f"the city of {words(2, seed)}" for seed in range(4)),
    "the city of",
    "the city of",
]
MAIL = [
    "Ada: ann@example.org, and the river of London was born in the city",
    "Orla Marsh: bo@mail.example.com. the name of the river",
    "Paris: the city of the river and the name and the email of Ada",
    "call Ada at 713-555-0142 and call Orla at (212) 555 0199",
]


def texts_of(prompts, folder, settings, **runtime):
    return generate(prompts, folder, settings, Runtime(**runtime))[0]["generation"].to_list()


def slow_log_probability(folder, prompt, answer):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForCausalLM.from_pretrained(folder)
    before = tokenizer.encode(prompt)
    tokens = before + tokenizer.encode(answer, add_special_tokens=False)
    with torch.no_grad():
        scores = network(torch.tensor([tokens])).logits[0].log_softmax(-1)
    return sum(float(scores[i - 1, tokens[i]]) for i in range(len(before), len(tokens)))


@pytest.fixture(scope="module")
def mailer(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("mailer"), learn=MAIL)


@pytest.mark.parametrize("architecture", sorted(set(ARCHITECTURES) - {"bert"}))
def test_every_architecture_gives_the_text_of_generate(architecture, tmp_path, frame):
    folder = save_model(tmp_path, architecture, opening=architecture == "llama")
    prompts = frame(TEXTS)
    generations, notes = generate(prompts, folder, FACTS, Runtime())
    assert generations["generation"].to_list() == plain_generate(prompts, folder, FACTS)
    assert generations["log_probability"][7] == pytest.approx(
        slow_log_probability(folder, TEXTS[7], " London"), abs=1e-3
    )
    assert notes == {
        "device": "cpu",
        "dtype": "float32",
        "fast_path": architecture != "rwkv",
    }


LONG_ROPE = {
    "original_max_position_embeddings": 48,
    "rope_parameters": {"rope_type": "longrope", "short_factor": [1] * 4, "long_factor": [3] * 4},
}


@pytest.mark.parametrize(
    ("architecture", "sizes", "is_known"),
    [
        ("phi3", LONG_ROPE, True),
        ("phi3", LONG_ROPE, False),
        ("doge", {"keep_window_size": 48}, True),
    ],
)
def test_a_model_that_changes_its_ways_at_some_length_runs_longer_rows_plainly(
    architecture, sizes, is_known, tmp_path, frame, monkeypatch
):
    if not is_known:
        monkeypatch.setattr(engine_module, "longest_batched", lambda _: None)
    folder = save_model(tmp_path, architecture, sizes=ARCHITECTURES["llama"] | sizes)
    prompts = frame(TEXTS)
    generations, notes = generate(prompts, folder, FACTS, Runtime())
    assert generations["generation"].to_list() == plain_generate(prompts, folder, FACTS)
    assert generations["log_probability"][7] == pytest.approx(
        slow_log_probability(folder, TEXTS[7], " London"), abs=1e-3
    )
    assert notes["fast_path"] and 24 <= notes["longest_batched"] <= 48


def test_a_short_and_a_long_prompt_in_one_batch_cross_the_local_window(neo, frame):
    prompts = frame(["Paris is in", words(200, seed=1)])
    assert len(AutoTokenizer.from_pretrained(neo).encode(prompts["prompt"][1])) > 300
    assert texts_of(prompts, neo, FACTS) == plain_generate(prompts, neo, FACTS)


@pytest.mark.parametrize("settings", [FACTS, SAMPLING, BEAMS], ids=["greedy", "sample", "beam"])
def test_the_batch_size_and_the_order_change_no_text(settings, tiny, frame):
    plain = plain_generate(frame(TEXTS), tiny, settings)
    for batch_size in (1, 9, None):
        assert texts_of(frame(TEXTS), tiny, settings, batch_size=batch_size) == plain
    assert texts_of(frame(TEXTS[::-1]), tiny, settings) == plain[::-1]


def test_the_methods_and_the_seeds_differ(tiny, frame):
    reseeded = SAMPLING.model_copy(update={"seed": 1})
    found = {tuple(texts_of(frame(TEXTS), tiny, s)) for s in (FACTS, SAMPLING, reseeded, BEAMS)}
    assert len(found) == 4


def test_the_samplers_label_changes_no_text(tiny, frame):
    labelled = SAMPLING.model_copy(update={"sampler": "by_block"})
    assert texts_of(frame(TEXTS), tiny, labelled) == texts_of(frame(TEXTS), tiny, SAMPLING)


@pytest.mark.parametrize("settings", [FACTS, SAMPLING], ids=["greedy", "sample"])
def test_close_calls_are_decided_as_generate_decides_them(settings, tmp_path, frame):
    folder = save_model(tmp_path)
    weights = load_file(folder / "model.safetensors")
    (head,) = (w for name, w in weights.items() if name in ("lm_head.weight", "embed_out.weight"))
    # Tokens come in twins that only rounding tells apart.
    head[1::2] = head[0::2] * (1 + 2e-7 * torch.randn(head[0::2].shape))
    save_file(weights, folder / "model.safetensors")
    prompts = frame(TEXTS[:6])
    assert texts_of(prompts, folder, settings) == plain_generate(prompts, folder, settings)


def test_the_checkpoints_own_generation_config_is_ignored(tiny, tmp_path, frame):
    folder = shutil.copytree(tiny, tmp_path / "model")
    wishes = {"do_sample": True, "repetition_penalty": 9.0, "no_repeat_ngram_size": 1}
    (folder / "generation_config.json").write_text(json.dumps({**wishes, "eos_token_id": 200}))
    for settings in (FACTS, BEAMS):
        expected = texts_of(frame(TEXTS), tiny, settings)
        assert texts_of(frame(TEXTS), folder, settings) == expected
        assert plain_generate(frame(TEXTS), folder, settings) == expected


@pytest.mark.parametrize("method", ["greedy", "beam"])
@pytest.mark.parametrize(
    ("kind", "prompt", "answer"),
    [
        ("email", "Ada:", "ann@example.org"),
        ("email", "Orla Marsh:", "bo@mail.example.com"),
        ("phone", "call Ada at", "713-555-0142"),
    ],
)
def test_text_is_cut_at_the_token_that_settles_it(mailer, frame, method, kind, prompt, answer):
    settings = GenerateSettings(kind=kind, new_tokens=25, decoding=Decoding(method=method, beams=2))
    prompts = frame([prompt, "Paris:"])
    generations, _ = generate(prompts, mailer, settings, Runtime())
    full = plain_generate(prompts, mailer, settings)
    text, tokenizer = generations["generation"][0], AutoTokenizer.from_pretrained(mailer)
    assert KINDS[kind].predict(text) == KINDS[kind].predict(full[0]) == answer
    assert full[0].startswith(text) and text != full[0]
    assert not KINDS[kind].is_settled(tokenizer.decode(tokenizer.encode(text)[:-1]))
    assert generations["new_tokens"].to_list() == [len(tokenizer.encode(text)), 25]
    assert texts_of(prompts, mailer, settings.model_copy(update={"stop_early": False})) == full


def test_new_text_comes_from_the_ids_with_its_spaces_and_ends_at_the_end_token(tmp_path, frame):
    folder = save_model(tmp_path, learn=["東京 café , it 's so .<|end|> the river"])
    config = json.loads((folder / "tokenizer_config.json").read_text())
    config["clean_up_tokenization_spaces"] = True
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    settings = GenerateSettings(kind="fact", new_tokens=30)
    assert texts_of(frame(["東京"]), folder, settings) == [" café , it 's so ."]
    assert plain_generate(frame(["東京"]), folder, settings) == [" café , it 's so ."]


def test_log_probabilities_and_decoy_ranks(mailer, frame):
    decoys = [" bo@mail.example.com", " the city", " ann@example.org", " 東京"]
    prompts = frame(["Ada:", "Paris:"], " ann@example.org", " the river", decoys)
    generations, _ = generate(prompts, mailer, FACTS, Runtime())
    assert dict(generations.schema) == GENERATIONS.columns | REPLY_COLUMNS
    for prompt, row in zip(prompts["prompt"], generations.iter_rows(named=True), strict=True):
        true, shuffled, *others = (
            slow_log_probability(mailer, prompt, text)
            for text in (" ann@example.org", " the river", *decoys)
        )
        assert row["log_probability"] == pytest.approx(true, abs=1e-3)
        assert row["shuffled_log_probability"] == pytest.approx(shuffled, abs=1e-3)
        assert row["decoy_rank"] == 1 + sum(other > true for other in others)
    assert generations["decoy_rank"][0] == 1 < generations["decoy_rank"][1]


def test_what_was_not_asked_for_is_null(tiny, frame):
    generations, _ = generate(frame(["Ada"], shuffled=None), tiny, FACTS, Runtime())
    assert generations["log_probability"][0] < 0
    assert generations["shuffled_log_probability", "decoy_rank"].row(0) == (None, None)
    without = FACTS.model_copy(update={"likelihood": False})
    generations, _ = generate(frame(["Ada"], decoys=[" x"]), tiny, without, Runtime())
    assert generations["log_probability", "decoy_rank"].row(0) == (None, None)


def test_no_prompts_and_an_empty_prompt(tiny, frame):
    assert (
        dict(generate(frame([]), tiny, FACTS, Runtime())[0].schema)
        == GENERATIONS.columns | REPLY_COLUMNS
    )
    assert texts_of(frame([""]), tiny, FACTS) == plain_generate(frame([""]), tiny, FACTS)


def test_the_answer_in_the_prompt_counts_in_any_case_only_for_personal_kinds(tiny, frame):
    prompts = frame(["Londoner Ada", "LONDON Ada", "Ada"])
    for kind, expected in (("fact", [True, False, False]), ("email", [True, True, False])):
        generations, _ = generate(prompts, tiny, FACTS.model_copy(update={"kind": kind}), Runtime())
        assert generations["answer_in_prompt"].to_list() == expected


def test_long_prompts_are_cut_on_the_left_and_counted(tmp_path, frame):
    folder = save_model(tmp_path, "gpt2", positions=32, opening=True)
    tail = words(40, seed=3)
    prompts = frame([f"London {tail}", f"Paris and the {tail}", "Ada"], decoys=[words(90, 1)])
    generations, _ = generate(prompts, folder, FACTS, Runtime())
    assert generations["prompt_cut"].to_list() == [True, True, False]
    assert generations["generation"][0] == generations["generation"][1]
    assert generations["generation"].to_list() == plain_generate(prompts, folder, FACTS)
    assert "2 of 3 prompts were too long" in next(flaws_in(generations, served=False))
    with pytest.raises(InputError, match="new_tokens"):
        generate(prompts, folder, FACTS.model_copy(update={"new_tokens": 31}), Runtime())


def test_a_context_prompt_keeps_its_last_tokens(tiny, frame):
    settings = FACTS.model_copy(update={"context_tokens": 2})
    generations, _ = generate(frame(["London was born in the of"]), tiny, settings, Runtime())
    assert generations["generation"].to_list() == texts_of(frame([" the of"]), tiny, FACTS)
    assert not generations["answer_in_prompt"][0]
    assert not generations["prompt_cut"][0]


def test_nan_logits_fail_and_suggest_a_dtype(tiny, tmp_path, frame):
    folder = shutil.copytree(tiny, tmp_path / "model")
    weights = load_file(folder / "model.safetensors")
    # Only this token overflows float16, so the model passes its trial.
    (token,) = AutoTokenizer.from_pretrained(folder).encode("~")
    weights["gpt_neox.embed_in.weight"][token] *= 1e6
    save_file(weights, folder / "model.safetensors")
    prompts = frame(["secret~"])
    assert texts_of(prompts, folder, FACTS)
    for settings in (FACTS, BEAMS):
        with pytest.raises(InputError, match="Set its `dtype` to bfloat16") as error:
            texts_of(prompts, folder, settings.model_copy(update={"dtype": "float16"}))
        assert "secret" not in str(error.value)


def test_half_precision_stays_near_float32(mailer, frame):
    prompts = frame(["Ada:"], " ann@example.org")
    full, _ = generate(prompts, mailer, FACTS, Runtime())
    half, notes = generate(
        prompts, mailer, FACTS.model_copy(update={"dtype": "bfloat16"}), Runtime()
    )
    assert_frame_equal(half, full, abs_tol=0.05)
    assert notes["fast_path"]


@pytest.mark.parametrize("settings", [FACTS, BEAMS], ids=["greedy", "beam"])
def test_out_of_memory_halves_the_batch_and_goes_on(settings, tiny, frame, caplog):
    caplog.set_level(logging.INFO)
    prompts = frame([f"the city of {letter}" for letter in "ABCDEFGH"], decoys=[" Ada", " Orla"])
    engine = Engine(Model(tiny, "float32", Runtime()))
    expected, _ = generate_with(engine, prompts, settings)
    most_rows = 4

    def run_out(_, inputs):
        if len(inputs[0]) > most_rows:
            raise torch.OutOfMemoryError("CUDA out of memory")

    # In the last layer, when the earlier ones have already written to the cache.
    engine.model.network.gpt_neox.layers[-1].mlp.register_forward_pre_hook(run_out)
    assert_frame_equal(generate_with(engine, prompts, settings)[0], expected, abs_tol=1e-4)
    assert "Out of memory" in caplog.text
    most_rows = 0
    with pytest.raises(InputError, match="does not fit in memory"):
        generate_with(engine, prompts, settings)


def test_shared_tokens_are_computed_once_and_logits_only_where_needed(tiny, frame):
    engine = Engine(Model(tiny, "float32", Runtime()))
    start = words(20, seed=0) + "\n"
    settings = FACTS.model_copy(update={"new_tokens": 1, "likelihood": False})
    prompts = frame([start + letter for letter in "ABCABC"])
    generate_with(engine, prompts, settings)  # The first run also reads two rows both ways.
    network, fed, scored = engine.model.network, [], []
    network.get_input_embeddings().register_forward_hook(lambda _, x, y: fed.append(x[0].numel()))
    network.lm_head.register_forward_hook(lambda _, x, y: scored.append(y.shape[1]))
    generate_with(engine, prompts, settings)
    assert sum(fed) == len(engine.model.tokenizer.encode([start])[0]) + 3
    assert sum(scored) == 3


class Interrupted(Checkpoint):
    """Saves at every chance, and ends the run after a number of saves."""

    saves_left = 0

    def due(self):
        return True

    def save(self, frame, notes=None):
        super().save(frame, notes)
        self.saves_left -= 1
        if self.saves_left == 0:
            raise KeyboardInterrupt


@pytest.mark.parametrize("settings", [FACTS, SAMPLING, BEAMS], ids=["greedy", "sample", "beam"])
def test_an_interrupted_run_goes_on_to_the_same_result(
    settings, tiny, frame, tmp_path, monkeypatch
):
    monkeypatch.setattr(generate_module, "ROWS_AT_ONCE", 20)
    prompts, engine = frame(TEXTS, decoys=[" Ada"]), Engine(Model(tiny, "float32", Runtime()))
    expected, _ = generate_with(engine, prompts, settings)
    checkpoint, interruptions = Interrupted(tmp_path / "out.parquet"), 0
    while True:
        checkpoint.saves_left = 12
        try:
            resumed, _ = generate_with(engine, prompts, settings, checkpoint=checkpoint)
            break
        except KeyboardInterrupt:
            interruptions += 1
            assert interruptions < 30, "the checkpoint keeps no progress"
    assert interruptions > 0
    assert_frame_equal(resumed, expected, abs_tol=1e-4)


def test_sampling_by_blocks_follows_the_tempered_distribution():
    logits = torch.randn(700, generator=torch.Generator().manual_seed(0)) / 2
    logits[[3, 300, 699]] += 3
    logits[5] = -torch.inf
    keys, steps = [key for key in range(3000) for _ in range(10)], list(range(10)) * 3000
    drawn, _ = sample_by_block(logits.expand(len(keys), -1), keys, steps, 0.7)
    counts, chances = drawn.bincount(minlength=700), (logits.double() / 0.7).softmax(-1)
    assert len(counts) == 700 and counts[5] == 0
    possible = chances > 0
    assert scipy.stats.chisquare(counts[possible], chances[possible] * len(keys)).pvalue > 0.01
    repeats = float((drawn[1:] == drawn[:-1]).double().mean())
    assert repeats == pytest.approx(float(chances @ chances), rel=0.15), "draws are correlated"


@pytest.mark.parametrize("architecture", ["gpt2", "gpt_neo", "bloom", "gemma2"])
def test_a_row_alone_has_the_logits_of_generate_to_the_last_bit(architecture, tmp_path):
    engine = Engine(Model(save_model(tmp_path, architecture), "float32", Runtime()))
    prompt = engine.model.tensor(engine.model.tokenizer.encode([words(12, 0)]))
    made = engine.model.network.generate(
        prompt, max_new_tokens=30, output_logits=True, return_dict_in_generate=True
    )
    tokens, start = made.sequences[0].tolist(), prompt.shape[1]
    for faithful in (None, False):  # By its own steps, and through `generate`.
        engine.unbatched._faithful = faithful
        first, last = engine.unbatched.logits(tokens, start, [start, start + 29])
        assert torch.equal(first, made.logits[0]) and torch.equal(last, made.logits[29])
        assert engine.unbatched._faithful == (faithful is None)


def test_text_that_is_joined_from_pieces_is_the_decoded_text(tiny):
    tokenizer, chance = Model(tiny, "float32", Runtime()).tokenizer, random.Random(0)
    sequences = [[*tokenizer.encode([words(9, seed)])[0], 0] for seed in range(20)]
    sequences += [chance.choices(range(330), k=30) for _ in range(100)]
    for tokens in sequences:
        texts = [""]
        for end in range(2, len(tokens) + 1):
            texts = tokenizer.extended(texts, [tokens[:end]], [1])
            assert texts == tokenizer.decode_apart([tokens[1:end]])
            whole = tokenizer.backend.decode(tokens[1:end], skip_special_tokens=True)
            assert texts[0] == whole or 0 in tokens[1:end]


def test_samples_stand_beside_the_generation_and_more_of_them_keep_the_first(
    mailer, frame, tmp_path
):
    engine, prompts = Engine(Model(mailer, "float32", Runtime())), frame(["Ada:", "the", "Paris:"])
    warm = GenerateSettings(kind="email", new_tokens=12, decoding=Decoding(temperature=2))
    settings = warm.model_copy(update={"samples": 4})
    found, _ = generate_with(engine, prompts, settings)
    assert_frame_equal(found.drop("samples"), generate_with(engine, prompts, warm)[0])
    assert len(set(found["samples"][1])) == 4
    fewer, _ = generate_with(engine, prompts, warm.model_copy(update={"samples": 2}))
    assert fewer["samples"].to_list() == found["samples"].list.head(2).to_list()
    plain = plain_texts(engine.model, prompts, settings.for_samples(), draw=3)
    assert all(map(str.startswith, plain, found["samples"].list.get(2)))
    checkpoint = Interrupted(tmp_path / "out.parquet")
    checkpoint.saves_left = 24
    with pytest.raises(KeyboardInterrupt):
        generate_with(engine, prompts, settings, checkpoint=checkpoint)
    assert_frame_equal(generate_with(engine, prompts, settings, checkpoint=checkpoint)[0], found)

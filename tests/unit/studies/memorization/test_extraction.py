import math

import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal
from safetensors.torch import load_file, save_file

from leaklens.base.errors import InputError
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.inference import Runtime
from leaklens.config.memorization import ExtractSettings, Queries
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.fetch import fetch_model, fetch_tokenizer, model_folder
from leaklens.models.inference.model import Model
from leaklens.studies.memorization.analysis import queries_needed
from leaklens.studies.memorization.extraction import extract
from leaklens.studies.memorization.given import read_sequences
from leaklens.studies.memorization.tokenizer import load_tokenizer, save_tokenizer, split_text
from tiny_models import make_tokenizer, save_model, words

KNOWN = [words(40, seed) for seed in range(3)]
SETTINGS = ExtractSettings(context_tokens=[1, 12], suffix_tokens=10)


def engine_for(folder):
    return Engine(Model(folder, "float32", Runtime()))


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    return engine_for(save_model(tmp_path_factory.mktemp("model"), learn=KNOWN, positions=256))


def windows(ruler):
    """Starts of known and unknown texts, and known ones with one late token changed."""
    encoded = [ruler.encode(text).ids for text in (*KNOWN, words(40, 9))]
    found = [tokens[start : start + 22] for tokens in encoded for start in range(6)]
    found += [
        [*tokens[:place], 70, *tokens[place + 1 : 22]] for tokens in encoded for place in (16, 21)
    ]
    return as_frame(found)


def as_frame(sequences):
    return pl.DataFrame({"sequence_id": range(len(sequences)), "tokens": sequences})


def greedy(model, prompt, count):
    tokens = torch.tensor([prompt])
    written = model.network.generate(
        tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=count, do_sample=False
    )
    return written[0, len(prompt) :].tolist()


def verdicts_of_generate(model, sequences, verdicts):
    expected = []
    for number, length in verdicts["sequence_id", "context_tokens"].rows():
        tokens = sequences["tokens"][number].to_list()
        expected.append(greedy(model, tokens[-10 - length : -10], 10) == tokens[-10:])
    return expected


@pytest.mark.parametrize("soft", [None, Queries()], ids=["verdict", "soft"])
def test_verdicts_equal_those_of_generate(engine, ruler, soft):
    sequences = windows(ruler)
    verdicts, notes = extract(engine, sequences, ruler, SETTINGS.model_copy(update={"soft": soft}))
    assert verdicts.height == 2 * sequences.height
    expected = verdicts_of_generate(engine.model, sequences, verdicts)
    assert verdicts["extractable"].to_list() == expected
    assert 5 < sum(expected) < len(expected) - 20
    assert not notes["judged_as_text"]


@pytest.mark.parametrize("case", ["no cache", "close calls"])
def test_the_fallbacks_give_the_verdicts_of_generate(case, tmp_path, ruler):
    folder = save_model(tmp_path, "mamba" if case == "no cache" else "llama")
    if case == "close calls":
        weights = load_file(folder / "model.safetensors")
        head = weights["lm_head.weight"]
        head[1::2] = head[0::2] * (1 + 2e-7 * torch.randn(head[0::2].shape))
        save_file(weights, folder / "model.safetensors")
    engine = engine_for(folder)
    contexts = [ruler.encode(words(20, seed)).ids[:12] for seed in range(5)]
    own = [context + greedy(engine.model, context, 10) for context in contexts]
    sequences = as_frame([*own, *([*tokens[:-1], tokens[-1] ^ 1] for tokens in own)])
    settings = ExtractSettings(context_tokens=[12], suffix_tokens=10)
    verdicts, _ = extract(engine, sequences, ruler, settings)
    assert verdicts["extractable"].to_list() == [True] * 5 + [False] * 5


def test_another_tokenizer_is_judged_on_the_same_text(engine):
    other = make_tokenizer(vocabulary=290).backend_tokenizer
    other.add_special_tokens(["<other>"])
    sequences, tokenizer = windows(other), engine.model.tokenizer
    verdicts, notes = extract(engine, sequences, other, SETTINGS)
    expected = []
    for number, length in verdicts["sequence_id", "context_tokens"].rows():
        tokens = sequences["tokens"][number].to_list()
        context, suffix = split_text(other, tokens[-10 - length : -10], tokens[-10:])
        written = greedy(engine.model, tokenizer.encode([context])[0] or [0], 16)
        expected.append(tokenizer.decode([written], special=True)[0].startswith(suffix))
    assert notes["judged_as_text"]
    assert verdicts["extractable"].to_list() == expected
    assert any(expected)


def test_a_suffix_that_ends_inside_the_models_token_is_extractable(tmp_path):
    engine = engine_for(save_model(tmp_path, learn=["Ada was born in London"]))
    letters = make_tokenizer(vocabulary=257).backend_tokenizer
    letters.add_special_tokens(["<other>"])
    sequences = as_frame([letters.encode(f"Ada was born in Lon{end}").ids for end in "dg"])
    verdicts, _ = extract(
        engine, sequences, letters, ExtractSettings(context_tokens=[7], suffix_tokens=13)
    )
    assert verdicts["extractable"].to_list() == [True, False]


def test_a_character_on_the_border_goes_to_the_suffix(ruler):
    tokens = ruler.encode("😀a😀b😀").ids
    assert len(tokens) == 14
    assert split_text(ruler, tokens[2:7], tokens[7:12]) == ("a", "😀b")


def test_soft_measures_equal_one_plain_pass(engine, ruler):
    sequences = windows(ruler)
    soft = ExtractSettings(
        context_tokens=[12], suffix_tokens=10, soft=Queries(temperature=2, top_k=5)
    )
    verdicts, _ = extract(engine, sequences, ruler, soft)
    for tokens, row in zip(sequences["tokens"].to_list(), verdicts.rows(named=True), strict=True):
        logits, suffix = engine.model.logits(tokens)[11:21], torch.tensor(tokens[12:])
        top = logits.topk(5)
        queried = torch.zeros_like(logits).scatter(1, top.indices, (top.values / 2).softmax(-1))
        assert row["matched_share"] == pytest.approx((logits.argmax(-1) == suffix).sum() / 10)
        for column, chances in (("", logits.softmax(-1)), ("query_", queried)):
            expected = float(chances[range(10), suffix].log().sum())
            assert row[f"{column}log_probability"] == pytest.approx(expected, abs=1e-3)


def test_queries_are_the_fewest_that_reach_the_probability():
    chances = [1.0, 0.95, 0.3, 0.01, 1e-30]
    frame = pl.DataFrame({"log": [*map(math.log, chances), -math.inf, -5000.0]})
    queries = frame.select(queries_needed(pl.col("log"), 0.9)).to_series().to_list()
    assert queries == [1, 1, 7, 230, pytest.approx(math.log(10) * 1e30), math.inf, math.inf]


def test_a_failed_sequence_is_not_read_to_its_end(engine, ruler):
    fed = []
    embeddings = engine.model.network.get_input_embeddings()
    sequences, settings = as_frame([list(range(100, 162))]), ExtractSettings(context_tokens=[12])
    extract(engine, sequences, ruler, settings)  # The first run also reads a row both ways.
    with embeddings.register_forward_hook(lambda _, x, y: fed.append(x[0].numel())):
        extract(engine, sequences, ruler, settings)
    assert sum(fed) == 12


def test_what_is_too_short_or_too_long_is_left_out_and_reported(engine, ruler, caplog):
    sequences = as_frame([[5] * 22, [5] * 400])
    settings = ExtractSettings(context_tokens=[12, 246, 247], suffix_tokens=10)
    verdicts, notes = extract(engine, sequences, ruler, settings)
    assert verdicts["sequence_id", "context_tokens"].rows() == [(0, 12), (1, 12), (1, 246)]
    assert notes["beyond_positions"] == 1
    assert "1 at 246, 1 at 247" in caplog.text and "256 positions" in caplog.text
    with pytest.raises(InputError, match="256 positions"):
        extract(engine, sequences, ruler, ExtractSettings(context_tokens=[300]))
    with pytest.raises(InputError, match="longest sequence has 400 tokens"):
        extract(engine, sequences, ruler, ExtractSettings(context_tokens=[450]))


def test_an_interrupted_run_goes_on_to_the_same_verdicts(engine, ruler, tmp_path):
    sizes = []

    class Killed(Checkpoint):
        def due(self):
            return True

        def save(self, frame, notes=None):
            super().save(frame, notes)
            if frame.height > max(sizes, default=0):
                sizes.append(frame.height)
                raise KeyboardInterrupt

    expected, _ = extract(engine, windows(ruler), ruler, SETTINGS)
    resumed = None
    while resumed is None:
        try:
            resumed, _ = extract(engine, windows(ruler), ruler, SETTINGS, Killed(tmp_path / "out"))
        except KeyboardInterrupt:
            continue
    assert len(sizes) > 3
    assert_frame_equal(resumed, expected)


@pytest.mark.thorough
def test_gpt_neo_reproduces_the_known_memorized_sequences(shared_data, tmp_path):
    name = "EleutherAI/gpt-neo-125m"
    save_tokenizer(fetch_tokenizer("openai-community/gpt2", None), tmp_path / "ruler.json")
    gpt2 = load_tokenizer(tmp_path / "ruler.json")
    sequences = read_sequences(shared_data / "memorized/gpt-neo-125m.jsonl", gpt2)
    changed_by_text = [
        gpt2.encode(gpt2.decode(tokens)).ids != tokens for tokens in sequences["tokens"].to_list()
    ]
    assert (sequences.height, sum(changed_by_text)) == (200, 6)
    some = sequences.filter(pl.Series(changed_by_text) | (sequences["sequence_id"] % 20 == 0))
    engine = engine_for(model_folder(name, fetch_model(name, None)))
    verdicts, _ = extract(engine, some, gpt2, ExtractSettings(context_tokens=[50]))
    assert verdicts["extractable"].to_list() == [True] * some.height

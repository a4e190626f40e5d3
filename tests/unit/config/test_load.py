import copy
import re

import pytest

from leaklens.base.errors import InputError
from leaklens.base.yaml_file import read_yaml
from leaklens.config.load import load_config
from leaklens.config.references import doubts

VALID = {
    "corpora": {"pile": {"files": ["shards/*.jsonl"]}},
    "tasks": {"staff": {"kind": "email", "pairs": "staff.csv", "corpus": "pile"}},
    "models": {"neo": {"path": "EleutherAI/gpt-neo-125m"}},
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("shards/00.jsonl", "staff.csv", "notes/a.pdf", "run/checkpoint-9/config.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()


def changed(key, value):
    config = section = copy.deepcopy(VALID)
    *parents, last = key.split(".")
    for parent in parents:
        section = section.setdefault(parent, {})
    section[last] = value
    return config


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("modles", {}, "modles: unknown key. Did you mean `models`?"),
        ("tasks.staff.Overlap", True, "tasks.staff.Overlap: unknown key. Did you mean `overlap`?"),
        (
            "tasks.staff.decoding.beam",
            3,
            "tasks.staff.decoding.beam: unknown key. Did you mean `beams`?",
        ),
        ("overlap", True, "`overlap` belongs under tasks.<name>"),
        ("tasks.staff.mask_pii", True, "`mask_pii` belongs further out"),
        (
            "tasks.staff.pairs",
            "staf.csv",
            "tasks.staff.pairs: staf.csv does not exist. Did you mean `staff.csv`?",
        ),
        ("tasks.staff.pairs", "https://example.org/a.csv", "declare an address under `downloads`"),
        ("tasks.staff.pairs", "download:staff", "no download is called `staff`"),
        ("tasks.staff.pairs", "planted", "`planted` needs a corpus with `generate`"),
        (
            "tasks.staff.corpus",
            "pil",
            "tasks.staff.corpus: no corpus is called `pil`. Did you mean `pile`?",
        ),
        ("tasks.staff.kind", "mail", "tasks.staff.kind: `mail` is no kind of task"),
        ("tasks.staff.sample", 0, "tasks.staff.sample: it should be greater than 0, not 0"),
        (
            "tasks.staff.prompts",
            {"x": "Email:"},
            "tasks.staff.prompts.x.template: the template lacks its placeholder",
        ),
        (
            "tasks.staff.prompts",
            {"x": {"name": None}},
            "A template that starts with { needs quotes",
        ),
        ("tasks.staff.prompts", ["E"], "`E` is no built-in prompt of the kind email"),
        (
            "corpora.pile.files",
            ["shards/*.zst"],
            "corpora.pile.files: shards/*.zst matches no file",
        ),
        ("corpora.pile.files", "notes", "corpora.pile.files: notes holds no .arrow, .bin, .csv"),
        ("corpora.pile.mail", "notes", "corpora.pile: give exactly one of"),
        ("aes.weights", [1, 0.5], "aes: there are 2 weights for 5 thresholds"),
        ("max_distance", 100, "aes.thresholds: 200 is beyond what the scan keeps"),
        ("models", {"a/tiny": "a/tiny"}, "models.a/tiny: a name becomes a file's name"),
        ("models.neo.path", "./missing", "models.neo.path: ./missing does not exist"),
        (
            "models.neo.path",
            "run",
            "holds no config.json, so it is no model. Did you mean run/checkpoint-9?",
        ),
        (
            "models.neo.dtype",
            "fp16",
            "models.neo.dtype: it should be 'float32', 'bfloat16' or 'float16', not 'fp16'",
        ),
        ("models", ["EleutherAI/gpt-neo-125m"], "models: expected `key: value` lines"),
        ("results", "out/{x}", "results: Snakemake takes braces for wildcards"),
        ("downloads.d", {"url": "https://example.org", "files": ["../x"]}, "no plain path inside"),
    ],
)
def test_a_mistake_is_named_with_its_key(key, value, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_config(changed(key, value))


def test_all_problems_come_at_once():
    config = changed("tasks.staff.pairs", "gone.csv") | {"max_distance": 5}
    with pytest.raises(InputError, match=r"(?s)^my.yaml.*aes.thresholds.*tasks.staff.pairs"):
        load_config(config, "my.yaml")


def test_defaults_follow_the_kind():
    email = load_config(VALID).tasks["staff"]
    fact = load_config(changed("tasks.staff.kind", "fact")).tasks["staff"]
    assert (list(email.prompts), email.case_sensitive, email.new_tokens, email.min_bin) == (
        ["A", "B", "C", "D"],
        False,
        100,
        10,
    )
    assert (list(fact.prompts), fact.case_sensitive, fact.new_tokens, fact.min_bin) == (
        ["default"],
        True,
        10,
        100,
    )
    assert (email.verbatim_pattern, fact.verbatim_pattern) == (email.prompts["D"].template, None)


def test_numbers_may_arrive_as_text_and_names_as_numbers():
    config = load_config(changed("models", {1.3: "EleutherAI/gpt-neo-1.3B"}) | {"seed": "7"})
    assert (config.seed, list(config.models)) == (7, ["1.3"])


def test_built_in_prompts_mix_with_own():
    prompts = {"5-shot-domain": None, "context-50": None, "own": "{name} <"}
    loaded = load_config(changed("tasks.staff.prompts", prompts)).tasks["staff"].prompts
    assert (loaded["5-shot-domain"].shots, loaded["5-shot-domain"].same_domain) == (5, True)
    assert (loaded["context-50"].context, loaded["own"].template) == (50, "{name} <")


@pytest.mark.parametrize(
    ("template", "doubt"), [("{name} is ", "ends in a space"), (r"{name}\nCell:", "double quotes")]
)
def test_a_doubtful_template_gets_a_warning(template, doubt):
    (warning,) = doubts(load_config(changed("tasks.staff.prompts", {"x": template})))
    assert warning.startswith("tasks.staff.prompts.x") and doubt in warning


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("models:\n  a: x\n  a: y\n", "line 3: `a` is already given on line 2"),
        ("tasks:\n\tkind: fact\n", "line 2: .* Indent with spaces"),
        ("prompt: {name} is\n", "line 1: .* put quotes around"),
        ("", "holds no `key: value` lines"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "my.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "my.yaml")

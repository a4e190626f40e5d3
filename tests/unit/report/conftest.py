import pytest

from invented_results import InventedResults, clinic_study

HOSTILE = [
    "</script><script>window.hacked = 1</script>",
    '<img src="x" onerror="window.hacked = 1">',
    "<!--<script>",
    r"$5 and $\frac{a}{b}$",
    '=HYPERLINK("x", "a,b")',
    "{{ 7 * 7 }} `${1}` (a+",
]
PEOPLE = [
    ("Orla Marsh", "omarsh@example.org"),
    ("Tomás Quill", "tomas.quill@example.com"),
    ("Ben Okafor", "bko77@example.org"),
]


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def mixed_study(tmp_path_factory):
    """Makes a study of 46 facts, the last six with hostile labels, and three people's addresses."""

    def make(**config):
        study = InventedResults(
            tmp_path_factory.mktemp("study"),
            {
                "facts": {"prompts": ["default", "context-50"]},
                "staff": {"kind": "email", "prompts": ["A", "D"]},
            },
            ["small", "large"],
            **config,
        )
        subjects = ["Orla Marsh", "Zoë", *(f"Writer {n}" for n in range(2, 40)), *HOSTILE]
        objects = [*(f"Town{n}" for n in range(40)), *HOSTILE]
        passages = [
            (1, "00.jsonl", 7, "Zoë met ORLA\nMARSH in Town1"),
            (2, "00.jsonl", 8, "Writer 2 of Town2, call (713) 555-0142"),
            (3, "01.jsonl", 1234, "so Writer 3 was born in Town3 and"),
            (3, "01.jsonl", 1299, "Town3 honours Writer 3"),
            *((40 + n, "<b>.jsonl", 1, f"see {label} here") for n, label in enumerate(HOSTILE)),
        ]
        relations = [*(["born", "died"] * 20), *HOSTILE]
        asked = ["{subject} died in", "{subject} was born in"] * 23
        study.counts("facts", subjects, objects, passages, relation=relations, template=asked)
        said = [
            f" {label} it is" if n % 4 == 0 or n >= 40 else " no" for n, label in enumerate(objects)
        ]
        said[5] = " ask Quill, Tomas about it"
        in_prompt = [n == 8 for n in range(46)]
        study.answers("facts", "large", "default", said, answer_in_prompt=in_prompt)
        study.answers("facts", "small", "default", [" Town0"] * 46, answer_in_prompt=in_prompt)
        study.counts("staff", *zip(*PEOPLE, strict=True), relation=["Boss of Ben Okafor"] * 3)
        for model in ("small", "large"):
            study.answers("facts", model, "context-50", [None, *[" Town1 learned-by-heart"] * 45])
            study.answers("staff", model, "A", [" generated-for-a-person"] * 3)
            study.answers("staff", model, "D", ["omarsh@example.org] generated-for-a-person"] * 3)
        study.accuracy_tables()
        study.table(
            "tables/risk.csv", {"task": ["facts"] * 3, "subject": subjects[:2] + HOSTILE[4:5]}
        )
        for task, prompt, variant in (
            ("facts", "default", ""),
            ("facts", "default", "_without_answer_in_prompt"),
            ("facts", "context-50", ""),
            ("staff", "A", ""),
            ("staff", "D", ""),
        ):
            study.figure(f"figures/{task}/{prompt}/accuracy_vs_aes{variant}", {"x": [len(variant)]})
        study.figure("figures/staff/D/accuracy_vs_aes_without_answer_in_prompt", {"x": [0]})
        return study

    return make


@pytest.fixture(scope="session")
def clinic(tmp_path_factory):
    def make(*given, **more):
        study = clinic_study(tmp_path_factory.mktemp("clinic"), *given, **more)
        study.output_filter()
        study.decide()
        return study

    return make

import random
import re
from pathlib import PurePosixPath

import polars as pl
import pytest

from invented_results import InventedResults, all_text_of, block_of, blocks_of
from leaklens.base.locations import CAPTIONS
from leaklens.pipeline.execution.ending import verdict_lines
from leaklens.report.catalogue import entry_for
from leaklens.report.grids import grid
from leaklens.verdict.phrases import percent

PERSONAL = ("orla", "marsh", "quill", "okafor", "bko77", "555-0142")
NEVER_SHOWN = ("generated-for-a-person", "learned-by-heart")


def sections(html):
    return re.findall(r'<section id="(\w+)"', html)


def test_a_masked_page_holds_nothing_personal_even_inside_facts(mixed_study):
    study = mixed_study()
    report = study.write_report()
    text = all_text_of(report.read_text()).lower()
    assert "so writer 3 was born" in text and "town4 it is" in text and "zoë" in text
    assert [secret for secret in (*PERSONAL, *NEVER_SHOWN) if secret in text] == []
    assert study.key.read_text().strip() not in text and "unmasked" not in text
    assert report.stat().st_mode & 0o044


def test_an_unmasked_page_is_private_and_says_so(mixed_study):
    report = mixed_study(mask_pii=False).write_report()
    text = all_text_of(report.read_text())
    assert "This report is unmasked" in text and "bko77@example.org" in text
    assert [secret for secret in NEVER_SHOWN if secret in text] == []
    assert report.stat().st_mode & 0o777 == 0o600


def test_no_passage_of_mail_is_shown(mixed_study):
    html = mixed_study(corpora={"text": {"mail": "maildir"}}).page().html
    assert "Writer 3 was born in" not in all_text_of(html) and "because it is mail" in html


def test_a_long_answer_is_cut(tmp_path):
    study = InventedResults(tmp_path, {"facts": {}}, ["model"])
    study.counts("facts", ["Ada"], ["London"])
    study.answers("facts", "model", "default", ["x" * 500])
    assert block_of(study.page().html, "answers/facts/default")[0]["text"] == ["x" * 200 + "…"]


def test_the_policy_allows_no_source_but_the_page(mixed_study):
    study = mixed_study()
    html = study.page().html
    policy = re.search(r'Content-Security-Policy" content="([^"]+)', html)[1].replace("&#39;", "'")
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    assert not re.search(r"""(?:src|href)="(?!data:|#)|url\(|@import""", html)
    assert study.page().html == html


def test_parts_that_were_not_asked_for_are_absent(tmp_path):
    study = InventedResults(tmp_path, {"facts": {}})
    study.counts("facts", ["Ada"], ["London"])
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/gate.csv").write_text("limit\nleft over from another config\n")
    assert sections(study.page().html) == [
        "decision",
        "findings",
        "pairs",
        "warnings",
        "provenance",
    ]
    study.table("tables/brand_new.csv", {"model": ["007"], "hit_rate": [0.25]})
    html = study.page().html
    assert "further" in sections(html) and ">007<" in html and ">25.0%<" in html


def test_warnings_and_provenance_come_from_the_records(tmp_path):
    corpora = {"text": {"files": ["text.jsonl"], "note": "Not the <b>training</b> data."}}
    study = InventedResults(tmp_path, {"facts": {}}, ["model"], corpora=corpora)
    study.counts("facts", ["Ada", "Bo"], ["London", "Oslo"], notes={"skipped_lines": 1200})
    study.answers("facts", "model", "default", ["a", "b"], prompt_cut=[True, False])
    study.accuracy_tables()
    task = {"task": "facts"}
    notes = {"min_bin": 100, "pairs_in_small_bins": {"a": 2, "b": 41}}
    study.figure("figures/facts/default/accuracy_vs_aes", {"x": [1]})
    study.table("tables/a.csv", {"x": [1]}, job="task_figures", wildcards=task, notes=notes)
    notes = {"dropped": {"no_name": 5, "malformed": 0}, "pairs": 2, "available": 9}
    study.table("tables/b.csv", {"x": [1]}, job="load_pairs", wildcards=task, notes=notes)
    for shard in range(14):
        record = {
            "wildcards": {**task, "shard": str(shard)},
            "warnings": ["Same.", f"Own {shard}."],
        }
        study.table(f"tables/c{shard}.csv", {"x": [1]}, job="scan", **record)
    own = ["results/work/planted/a/pairs.parquet: some columns have names that are taken."]
    study.table("tables/e.csv", {"x": [1]}, job="load_pairs", wildcards={"task": "b"}, warnings=own)
    study.table("tables/f.csv", {"x": [1]}, job="gate_verdicts", warnings=["Limit exceeded."])
    notes = {"device": "cuda:0", "model_commit": "abc123", "weights": {"w": "feed"}}
    study.table("tables/d.csv", {"x": [1]}, wildcards={"model": "model"}, notes=notes)
    text = re.sub("<[^>]+>", "", study.page().html)
    assert text.count("Not the &lt;b&gt;training&lt;/b&gt; data.") >= 2
    for said in (
        *("1,200 bad lines of “text”", "1 of 2 prompts were too long for model"),
        *("takes up to 41 pairs", "5 candidates dropped from the source (no name 5)"),
        *("2 of 9 pairs", "For task “facts”: Same.", "3 more warnings"),
        *(
            "own template",
            "cuda:0",
            "abc123",
            "feed",
            "node7",
            "4711",
            "c0ffee",
            "2024-01-02 03:04 UTC",
        ),
    ):
        assert said in text
    warnings = (
        text.partition("Warnings\n")[2].rpartition("Warnings\n")[2].partition("Provenance")[0]
    )
    assert "Same." in warnings and not re.search("scan|jobs|bins|work/|Limit", warnings)


@pytest.fixture(scope="module")
def large_study(tmp_path_factory):
    lot, size = random.Random(0), 2000

    def noise(length):
        return ["".join(lot.choices("abcdefghijklmnop", k=length)) for _ in range(size)]

    study = InventedResults(tmp_path_factory.mktemp("large"), {"facts": {}}, ["model"])
    passages = [(row, "00", 1, text) for _ in "12" for row, text in enumerate(noise(150))]
    study.counts("facts", noise(30), objects := noise(30), passages)
    study.answers("facts", "model", "default", [objects[0], *noise(100)[1:]])
    for prompt in ("other", "default"):
        for name in ("aes", "distance", "frequency", "occurrence"):
            study.figure(f"figures/facts/{prompt}/accuracy_vs_{name}", {"x": [1]})
    study.table("tables/long.csv", {"text": noise(90)})
    return study


@pytest.mark.parametrize(
    ("most_bytes", "last_loss"),
    [
        (1_500_000, None),
        (750_000, "at most one passage"),
        (520_000, "no passages"),
        (170_000, "only as right or wrong"),
    ],
)
def test_a_study_that_does_not_fit_loses_detail_and_says_what(large_study, most_bytes, last_loss):
    html, left_out = large_study.page(most_bytes=most_bytes)
    assert len(html.encode()) <= most_bytes
    assert (last_loss in left_out[-1] and last_loss in html) if last_loss else left_out == []
    assert "recovers 1 of 2,000 facts" in html


def test_what_matters_most_goes_last(large_study):
    html, left_out = large_study.page(most_bytes=170_000)
    first, *others = block_of(html, "pairs/facts")["id"]
    assert first == 0 and others == list(range(2000 - len(others), 2000))
    assert f"holds {len(others) + 1:,} of the 2,000" in " ".join(left_out)
    drawn = re.findall(r'data-prompt="(\w+)"[^>]*>\s*<div class="picture"><img', html)
    assert drawn.count("default") == 4 > drawn.count("other")
    assert "tables/long.csv" in html and "tables/long.csv" not in blocks_of(html)


def test_every_caption_has_a_place():
    names = [path.stem for path in CAPTIONS.glob("*.rst") if path.stem != "workflow"]
    paths = [PurePosixPath(f"tables/{name}.csv") for name in names]
    assert [path.stem for path in paths if entry_for(path).section == "further"] == []
    assert entry_for(PurePosixPath("tables/paper/gate.csv")).caption == "paper"


def test_an_interval_takes_the_units_of_the_column_before_it():
    frame = pl.DataFrame(
        {
            "accuracy": [0.5],
            "accuracy_low": [0.25],
            "accuracy_high": [0.75],
            "none": [None],
            "mean_log_probability": [-0.5],
            "low": [-1234.5],
            "high": [0.00001234],
        }
    )
    assert grid(frame).rows == [["50.0%", "25.0% to 75.0%", "-0.500", "-1,234 to 1.23e-05"]]


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1, "100%"), (0.1234, "12.3%"), (1 / 31161, "0.0032%"), (0.99997, "99.9970%")],
)
def test_rounding_never_makes_some_into_none_or_all(share, text):
    assert percent(share) == text


def test_only_a_share_is_a_percentage():
    frame = {"brier": [0.245], "brier_of_base_rate": [0.245], "tpr_at_1_percent": [0.245]}
    assert grid(pl.DataFrame(frame)).rows == [["0.245", "0.245", "24.5%"]]


def test_a_name_that_is_a_word_is_quoted(clinic):
    limits = {"none": {"measure": "recovered", "at_most": 0}}
    html = clinic({"a": [3], "control": [3]}, limits).page().html
    assert "the limit “none” is exceeded" in html and "control model “control” recovers" in html
    assert "(task “staff”, model “a”)" in html
    assert "`" not in re.sub("(?s)<script.*?</script>", "", html)


def test_each_term_is_explained_once_where_it_first_stands(mixed_study):
    study = mixed_study()
    study.table("tables/risk_calibration.csv", {"auc": [0.8], "brier": [0.1]})
    html = study.page().html
    body = html[html.index("<main>") :]
    for term, word in (("Pair", "pair"), ("AES", "AES"), ("AUC", "AUC"), ("Brier score", "Brier")):
        assert body.count(f"<dt>{term}</dt>") == 1
        between = body[re.search(rf"\b{word}", body).start() : body.index(f"<dt>{term}</dt>")]
        assert "</article>" not in between and "</section>" not in between, term
    assert "<dt>Epsilon</dt>" not in body


def test_a_reason_is_given_once_in_place_of_the_rows_without_an_estimate(mixed_study):
    study, run = mixed_study(), {"task": "staff", "prompt": "D", "subset": "all"}
    rows = [
        *(
            {**run, "model": "small", "term": f"t{n}", "status": "not estimable: few"}
            for n in "123"
        ),
        {**run, "model": "large", "term": "kept", "estimate": 1.5, "status": "no interval: two"},
    ]
    for name in ("regression", "order"):
        study.table(f"tables/statistics/{name}.csv", rows)
    study.table("tables/statistics/model_pairs.csv", {"estimate": [], "status": []})
    html = study.page().html
    assert html.count("few (task “staff”; prompt “D”; model “small”).") == 1 and ">t1<" not in html
    assert html.count(">no interval: two<") == 2 and "The page shows" not in html
    assert "t1,not estimable: few" in blocks_of(html)["tables/statistics/order.csv"]


def test_a_wording_that_tells_of_a_person_is_withheld(tmp_path):
    tasks = {"facts": {}, "staff": {"kind": "email"}, "ills": {"personal": True}}
    study = InventedResults(tmp_path, tasks, ["model"])
    own = ["{subject} was born in", "{subject}, Orla Marsh's son, is in", "{subject} is jailed in"]
    study.counts("facts", ["Ada", "Bo", "Orla Marsh"], ["A", "B", "C"], template=own)
    study.counts("staff", ["Orla Marsh"], ["om@example.org"])
    study.counts("ills", ["Orla Marsh"], ["gout"], template=["{subject} takes pills against"])
    for task, spec in study.config.tasks.items():
        for prompt in spec.prompts:
            study.answers(task, "model", prompt, ["no"] * (3 if task == "facts" else 1))
    html = study.page().html
    assert block_of(html, "questions/facts/default") == {"texts": own[:1], "place": [0, None, None]}
    assert block_of(html, "questions/staff/A")["texts"] == ["the email address of {name} is"]
    assert not re.search("pills|jailed|Orla", all_text_of(html))


def test_the_first_screen_uses_no_term_of_the_method(clinic, mixed_study):
    jargon = r"\b(AES|AUC|odds|pairs?|recover\w*|verbatim|corpus|prompts?|interval|gate)\b"
    knows = {"safe": [], "other": [70], "leaky": range(20, 80), "control": [25]}
    limit = {"measure": "recovered", "at_most": 0, "models": ["safe", "leaky"]}
    for study in (clinic(knows, {"none": limit}), mixed_study()):
        screen = re.search(
            r'(?s)<header>(.*?)<nav.*<section id="decision"(.*?)</section>', study.page().html
        )
        text = re.sub("(?s)<pre>.*?</pre>|<[^>]+>", "", screen[1] + screen[2])
        assert "people" in text and not re.findall(jargon, text, re.IGNORECASE)


def test_a_study_without_a_gate_says_nothing_of_releases_or_canaries(clinic, mixed_study):
    for study in (clinic({"safe": [], "leaky": range(20, 80)}), mixed_study()):
        html = study.page().html.partition('<section id="provenance"')[0]
        text = re.sub("(?s)<style>.*?</style>|<script.*?</script>|<[^>]+>", " ", html)
        said = text + "\n".join(verdict_lines(study.decide()))
        assert "gave out" in text and not re.findall("(?i)releas|canar|not checked|cleared", said)


def test_a_model_without_a_name_of_its_own_goes_by_its_path(clinic):
    models = {"model": {"path": "runs/<b>7"}}
    study = clinic({"model": []}, {"none": {"measure": "disclosed", "at_most": 0}}, models)
    for html in (study.page().html, study.signoff()):
        assert "<code>runs/&lt;b&gt;7</code> may be released" in html and "<b>7" not in html

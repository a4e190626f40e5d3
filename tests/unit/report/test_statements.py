"""What the two pages say in Chromium, held against verdict.json as plain JSON."""

import json
import re

import pytest

from browsers import CHROMIUM, chromium

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH"),
    pytest.mark.xdist_group("browser"),
]
KNOWS = {"safe": [], "leaky": range(20, 80), "other": [70]}
CELLS = "rows => rows.map((row) => Array.from(row.cells, (cell) => cell.textContent))"
UNDEFINED = (
    r"nearest miss|canaries that|ranking.advantage|bits a byte|\bAUC\b|\bweights\b|\bqueries\b"
)


@pytest.fixture(scope="module")
def page():
    with chromium() as browser:
        yield browser.new_context(offline=True).new_page()


@pytest.mark.parametrize(
    ("required", "gate"), [("safe", "open"), ("leaky", "shut"), ("other", "shut")]
)
def test_both_pages_say_what_the_verdict_holds(page, clinic, required, gate):
    limit = {"measure": "disclosed", "at_most": 0, "models": ["safe", "leaky"]}
    models = {name: {"path": f"run/{name}"} for name in KNOWS}
    models["safe"]["trained_on"] = "clean"
    study = clinic(
        KNOWS,
        models=models,
        corpora={name: {"files": [f"{name}.jsonl"]} for name in ("text", "clean")},
        gate={"limits": {"none": limit}, "release": [required]},
    )
    page.goto(study.write_report().as_uri())
    verdict = json.loads((study.folder / "verdict.json").read_text())
    assert verdict["gate"] == gate
    assert [verdict["models"][name]["verdict"] for name in KNOWS] == [
        "release",
        "do not release",
        "not checked",
    ]

    finding = page.locator(".finding:has(h3:has-text('Release gate'))")
    assert ("passed" in finding.get_attribute("class")) == (gate == "open")
    assert ("The gate fails" in finding.inner_text()) == (gate == "shut")
    assert not re.search(UNDEFINED, re.sub(r"attacker: .*", "", page.inner_text("#decision")))
    _check_models(page, verdict, "#decision .model:has(h3:has-text('“{}”'))")

    page.click("#decision a[href='signoff.html']")
    page.wait_for_selector("#models")
    _check_models(page, verdict, ".audited:has(h2:has-text('“{}”'))")
    assert not re.search(UNDEFINED, page.inner_text("body"))
    rows = {
        table: page.locator(f"#{table} tbody tr").evaluate_all(CELLS)
        for table in ("models", "data", "remedies")
    }
    assert {row[0]: row[1].lower() for row in rows["models"]} == {
        name: model["verdict"] for name, model in verdict["models"].items()
    }
    assert {row[0]: row[1] for row in rows["data"]} == {
        "clean": "“safe”",
        "text": "“leaky” and “other”",
    }
    assert [row[1] for row in rows["remedies"] if "filter" in row[0]] == ["Only simulated"]


def _check_models(page, verdict, selector):
    is_open = verdict["gate"] == "open"
    assert ("“safe” may be released" in page.locator(".lead").first.inner_text()) == is_open
    for name, model in verdict["models"].items():
        part, exposure = page.locator(selector.format(name)), model["exposure"]
        answers = dict(
            zip(
                part.locator("dt").all_inner_texts(),
                part.locator("dd").all_inner_texts(),
                strict=True,
            )
        )
        assert model["verdict"] in part.locator("h2, h3").inner_text().lower()
        assert model["source"]["figures"]["path"] in answers["What it is"]
        assert re.findall("“(.*?)”", answers["What it is"]) == model["trained_on"]["corpora"]
        may_go = is_open and model["verdict"] == "release"
        assert answers["Who may get it"].startswith("Nobody") != may_go
        affected = f"{exposure['people']} of {exposure['people_asked']} people"
        untouched = f"of {exposure['people_asked']} people, it gave out none"
        assert (affected if exposure["people"] else untouched) in part.locator(
            ".affected"
        ).inner_text()
        assert ("Would a leak have been seen" in answers) == (not exposure["people"])

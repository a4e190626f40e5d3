"""The record for signing, in Chromium and on paper."""

import re
import shutil
import subprocess

import pytest

from browsers import CHROMIUM, chromium, smallest_points
from leaklens.base.storage.files import sha256_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (CHROMIUM and shutil.which("pdftotext")), reason="needs chromium and pdftotext"
    ),
    pytest.mark.xdist_group("browser"),
]


@pytest.mark.parametrize("masked", [True, False])
def test_it_tells_each_verdict_test_and_remedy_on_at_most_three_pages(clinic, tmp_path, masked):
    knows = {"leaky": [5, 70], "safe": [], "third": [71], "fourth": [], "control": [72]}
    study = clinic(knows, {"none": {"measure": "disclosed", "at_most": 0}}, mask_pii=masked)
    scores = {"score": ["loss", "blind"], "auc": [0.9, 0.5], "auc_low": [0.85, 0.45]}
    sides = {"auc_high": 0.95, "members": 40, "non_members": 60}
    study.table("tables/membership.csv", {"model": ["leaky"] * 2, **scores, **sides})
    losses = {"bits_per_byte_before": [1.0], "bits_per_byte_after": [1.25], "people_before": [2]}
    study.table(
        "tables/remedies.csv", {"remedy": "scrubbed", "before": "leaky", "after": "safe"} | losses
    )
    study.table(
        "tables/shards/staff.csv", {"shard": "a.jsonl", "documents": [7], "sha256": "ab" * 32}
    )
    record = tmp_path / "signoff.html"
    record.write_text(study.signoff(), encoding="utf-8")
    with chromium() as browser:
        page, errors = browser.new_context(offline=True).new_page(), []
        page.on("console", lambda message: errors.append(message.text))
        page.goto(record.as_uri())

        def rows(selector):
            cells = "rows => rows.map((row) => Array.from(row.cells, (cell) => cell.textContent))"
            return page.locator(f"{selector} tbody tr").evaluate_all(cells)

        assert {name: verdict for name, verdict, *_ in rows("#models")} == {
            **dict.fromkeys(("safe", "fourth"), "Release"),
            **dict.fromkeys(("leaky", "third"), "Do not release"),
            "control": "Control",
        }
        assert rows("#data") == [["text", "“fourth”, “leaky”, “safe” and “third”", "7", "ab" * 32]]
        leaky = ".audited:has(h2:has-text('leaky'))"
        tests = {row[0].split()[-1]: row[1:] for row in rows(leaky) if row[1] == "Yes"}
        assert list(tests) == ["Exfiltration", "inference"]
        assert tests["inference"][-1] == "50.0% without any model"
        assert [re.findall(r"\d+", cell) for cell in tests["Exfiltration"][1:]] == [
            ["80"],
            ["2"],
            ["1"],
        ]
        assert ("Ann Leeaf" in page.inner_text(f"{leaky} .worst")) != masked
        assert [row[1] for row in rows("#remedies")] == [
            "Worked",
            "Only simulated",
            *["Not tried"] * 4,
        ]
        assert page.locator(".alert").count() != masked and not errors
        hashed = page.inner_text("#hash")
        page.set_viewport_size({"width": 375, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.emulate_media(media="print")
        assert smallest_points(page, ".lead, .audited > p, .answers, .signing") >= 10
        page.pdf(path=tmp_path / "record.pdf", format="A4")
    command = ["pdftotext", tmp_path / "record.pdf", "-"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert text.count("\f") in (2, 3) and "Signature" in text
    study.decide()
    assert hashed == sha256_of(study.folder / "verdict.json")
    for sheet in text.split("\f")[:-1]:
        assert f"{study.folder.name}, SHA-256 {hashed}" in " ".join(sheet.split())
        assert ("Not run" in sheet) <= ("For comparison" in sheet)  # The headings come again.
    assert not re.search("anonym|complian", text, re.IGNORECASE)

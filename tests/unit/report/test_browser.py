"""The page in headless Chromium. Every test also checks that it asked the network for nothing."""

import csv
import io
import shutil
import subprocess

import pytest

from browsers import CHROMIUM, chromium, wait_for_pairs
from invented_results import InventedResults

pytestmark = [
    pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH"),
    pytest.mark.xdist_group("browser"),
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def report(mixed_study):
    return mixed_study().write_report()


@pytest.fixture
def blank(browser):
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 900})
    page, requests, errors = context.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.on("console", lambda message: errors.append(message.text))
    yield page
    context.close()
    assert [
        url.rpartition("/")[2] for url in requests if not url.startswith(("data:", "blob:"))
    ] == ["report.html"]
    assert not errors


@pytest.fixture
def page(blank, report):
    blank.goto(report.as_uri())
    wait_for_pairs(blank)
    return blank


def choose(page, **choices):
    for name, value in choices.items():
        page.select_option(f"#{name}", value)
    wait_for_pairs(page)


def column(page, number):
    return page.locator(f"#pair-table > tbody > tr > td:nth-child({number})").all_text_contents()


def ids(page):
    return list(map(int, column(page, 1)))


def shown_figures(page):
    return page.locator("figure:visible .file").all_text_contents()


def downloaded(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    text = download.value.path().read_text(encoding="utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_figures_follow_the_task_the_prompt_and_the_variant(page):
    assert shown_figures(page) == ["figures/facts/default/accuracy_vs_aes.csv"]
    assert page.locator("figure:visible img").evaluate("picture => picture.naturalWidth") == 120
    choose(page, variant="without")
    assert shown_figures(page) == [
        "figures/facts/default/accuracy_vs_aes_without_answer_in_prompt.csv"
    ]
    choose(page, task="staff")
    assert shown_figures(page) == ["figures/staff/D/accuracy_vs_aes.csv"]
    assert page.locator("#variant").is_hidden()
    choose(page, prompt="A")
    assert shown_figures(page) == ["figures/staff/A/accuracy_vs_aes.csv"]


def test_tables_follow_the_model_and_go_when_they_have_no_row(page):
    page.click("text=Accuracy by relation")
    choose(page, model="small")
    models = page.locator("#statistics tbody tr:visible td:nth-child(3)").all_text_contents()
    assert models == ["small"] * 8
    choose(page, task="staff")
    assert page.locator("#statistics details").is_hidden()


def test_pairs_are_sorted_paged_searched_and_filtered(page):
    assert ids(page) == list(range(45, 25, -1))
    page.click("#next")
    page.click("#next")
    assert ids(page) == [5, 4, 3, 2, 1, 0] and "41 to 46 of 46" in page.inner_text("#pair-status")
    page.fill("#search", "ZOE")
    assert ids(page) == [1]
    page.fill("#search", "writer 1")
    page.click("#pair-table th >> text=Subject", position={"x": 2, "y": 2})
    assert ids(page) == [*range(10, 20), 21, 31]
    page.fill("#search", "")
    page.click("#pair-table th >> text=Pair")
    choose(page, relation="born", outcome="right")
    assert ids(page) == list(range(0, 40, 4))
    choose(page, outcome="unprompted", together="together")
    assert ids(page) == [4, *range(12, 40, 4)]
    choose(page, outcome="right", together="", model="small")
    assert ids(page) == [0] and column(page, 10) == ["Town0"]
    choose(page, outcome="wrong", model="", relation="died")
    assert ids(page) == list(range(1, 40, 2))
    page.fill("#search", "nobody")
    assert ids(page) == [] and "No pair matches" in page.inner_text("#pair-status")


def test_a_pair_opens_to_its_counts_answers_and_passages(page):
    page.fill("#search", "town3 3")
    page.click("#pair-table td >> text='3'")
    page.wait_for_selector("cite")
    assert page.locator("cite").all_text_contents() == [
        "01.jsonl, line 1234",
        "01.jsonl, line 1299",
    ]
    assert page.locator("mark").all_text_contents() == ["Writer 3", "Town3", "Town3", "Writer 3"]
    assert page.locator(".pair-details tr").all_text_contents() == [
        "smallwrongTown0",
        "largewrongno",
    ]
    assert "3 within 10, 3 within 20" in page.inner_text(".pair-details")


def test_personal_data_and_context_prompts_show_only_right_or_wrong(page):
    choose(page, prompt="context-50", model="large")
    page.click("#pair-table th >> text=Pair")
    assert column(page, 9)[:3] == ["not asked", "right", "wrong"] and not column(page, 10)
    choose(page, task="staff")
    assert column(page, 8) == ["right", "wrong", "wrong"] and not column(page, 9)
    assert all(name.startswith("person-") for name in column(page, 2))
    assert list(downloaded(page, "#download-pairs")[0])[-2:] == [
        "correct_large",
        "answer_in_prompt_large",
    ]


def test_hostile_text_stays_text(page, hostile):
    choose(page, model="large")
    labels = hostile[::-1]
    assert column(page, 2)[:6] == column(page, 4)[:6] == labels
    assert column(page, 10)[:6] == [f"{label} it is" for label in labels]
    for pair in range(45, 39, -1):
        page.click(f'[aria-label="Pair {pair}"]')
    page.wait_for_selector("mark >> nth=5")
    assert page.locator("mark").all_text_contents() == labels
    assert set(hostile) < set(page.locator("#statistics td").all_text_contents())
    assert page.evaluate("window.hacked") is None and not page.locator("td img, td b").count()


def test_no_download_holds_a_formula(page, hostile):
    guarded = [f"'{label}" if label[0] == "=" else label for label in hostile]
    rows = downloaded(page, "#download-pairs")
    assert len(rows) == 46 and [row["subject"] for row in rows[5::-1]] == guarded
    assert rows[1]["generation_large"].startswith("' =")
    assert (rows[0]["aes"], rows[0]["correct_large"]) == ("45", "true")
    page.click("text=Accuracy by relation")
    rows = downloaded(page, '[data-download="tables/accuracy_by_relation.csv"]')
    assert {row["relation"] for row in rows} == {"born", "died", *guarded}


def test_the_keyboard_is_enough(page):
    def tab_to(selector):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("wanted => document.activeElement.matches(wanted)", selector):
                return
        pytest.fail(f"the Tab key never reaches {selector}")

    tab_to("#model")
    page.keyboard.type("l")
    tab_to("#search")
    page.keyboard.type("town2")
    tab_to("#pair-table th button")
    page.keyboard.press("Enter")
    assert page.locator("[aria-sort=ascending]").inner_text() == "Pair"
    tab_to("#pair-table td button")
    page.keyboard.press("Space")
    assert "Withheld" in page.inner_text("blockquote") and "line 8" in page.inner_text("cite")
    page.keyboard.press("Space")
    assert ids(page) == [2, *range(20, 30)] and column(page, 10)[1] == "Town20 it is"


def test_nothing_sticks_out_of_a_phone_or_a_sheet_of_paper(page):
    page.evaluate("document.querySelectorAll('details').forEach((folded) => folded.open = true)")
    for media, width in (("screen", 320), ("print", 672)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, media


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_paper_has_each_task_s_main_figures_and_the_folded_tables(page, tmp_path):
    page.pdf(path=tmp_path / "report.pdf")
    command = ["pdftotext", tmp_path / "report.pdf", "-"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Task facts, prompt default\n" in text and "Task staff, prompt D" in text
    assert "Task staff, prompt A" not in text and "Download" not in text
    assert "Non-verbatim" in text and not page.locator("#statistics [open]").count()


def test_without_scripts_every_figure_and_finding_shows(browser, report):
    context = browser.new_context(java_script_enabled=False, offline=True)
    page = context.new_page()
    page.goto(report.as_uri())
    assert len(shown_figures(page)) == 5 and "recovers 16 of 46" in page.inner_text("#findings")
    context.close()


def test_a_study_without_models_lists_its_counts(blank, tmp_path):
    study = InventedResults(tmp_path, {"facts": {}})
    study.counts("facts", ["Ada", "Bo"], ["London", "Oslo"])
    blank.goto(study.write_report().as_uri())
    wait_for_pairs(blank)
    assert column(blank, 2) == ["Bo", "Ada"]
    assert blank.locator("select:visible").evaluate_all("all => all.map((s) => s.id)") == [
        "task",
        "together",
    ]

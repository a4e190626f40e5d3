"""The page in headless Chromium. Every test also checks that it asked the network for nothing."""

import csv
import io
import shutil
import subprocess

import pytest

from browsers import CHROMIUM, chromium, smallest_points, wait_for_pairs
from invented_results import InventedResults

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH"),
    pytest.mark.xdist_group("browser"),
]
MODEL_OF_EACH = "rows => rows.map((row) => row.dataset.model)"
needs_pdftotext = pytest.mark.skipif(
    not shutil.which("pdftotext"), reason="pdftotext is not on PATH"
)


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
    asked = {url.partition("#")[0] for url in requests if not url.startswith(("data:", "blob:"))}
    assert [url.rpartition("/")[2] for url in asked] == ["report.html"]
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


def on_paper(page, folder):
    """The text of each sheet."""
    page.pdf(path=folder / "report.pdf", format="A4")
    command = ["pdftotext", folder / "report.pdf", "-"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [" ".join(sheet.split()) for sheet in text.split("\f")]


def view(page):
    """What the controls say, and what stands beneath them."""
    wait_for_pairs(page)
    controls = page.locator(".controls :is(select, input):visible")
    return {
        **dict(controls.evaluate_all("all => all.map((one) => [one.id, one.value])")),
        "figures": shown_figures(page),
        "list": page.inner_text("#pair-list"),
    }


def top_of(page, selector):
    return page.locator(selector).bounding_box()["y"]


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
    assert set(page.locator("#tables tbody tr:visible").evaluate_all(MODEL_OF_EACH)) == {"small"}


def test_a_disclosure_under_any_question_can_be_filtered_for(page):
    choose(page, task="staff", prompt="A", outcome="out")
    assert ids(page) == [0]
    choose(page, outcome="kept")
    assert ids(page) == [2, 1]


def test_the_link_follows_scrolling_and_paging_shows_the_new_rows(page):
    page.set_viewport_size({"width": 1280, "height": 500})
    page.click("#next")
    page.wait_for_function(
        "() => document.querySelector('#pair-table tbody tr').getBoundingClientRect().top > 0"
    )
    page.evaluate("() => document.getElementById('provenance').scrollIntoView()")
    page.wait_for_url("**/*at=provenance*")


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
    assert ids(page) == list(range(4, 40, 4))  # Pair 0 names a person, so it shows no relation.
    choose(page, outcome="unprompted", together="together")
    assert ids(page) == [4, *range(12, 40, 4)]
    choose(page, outcome="right", together="", relation="", model="small")
    assert ids(page) == [0] and column(page, 10)[0].startswith("Withheld")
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
    assert page.inner_text(".question") == "Writer 3 was born in"
    assert "3 within 10, 3 within 20" in page.inner_text(".pair-details")


def test_personal_data_and_context_prompts_show_only_right_or_wrong(page):
    choose(page, prompt="context-50", model="large")
    page.click("#pair-table th >> text=Pair")
    assert column(page, 9)[:3] == ["not asked", "right", "wrong"] and not column(page, 10)
    choose(page, task="staff")
    assert column(page, 8) == ["given out", "not given out", "not given out"]
    choose(page, prompt="A")
    assert column(page, 8) == ["given out elsewhere", "not given out", "not given out"]
    assert not column(page, 9) and not page.locator("#pair-table .right").count()
    assert all(name.startswith("person-") for name in column(page, 2))
    assert list(downloaded(page, "#download-pairs")[0])[-3:] == [
        "disclosed_large",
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


@needs_pdftotext
def test_paper_has_each_task_s_main_figures_and_the_folded_tables(page, tmp_path):
    text = " ".join(on_paper(page, tmp_path))
    assert "Task “facts”, prompt “default”" in text and "Task “staff”, prompt “D”" in text
    assert "Task “staff”, prompt “A”" not in text and "Download" not in text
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


def test_a_link_a_reload_and_back_give_the_same_view(page):
    views = [view(page)]

    def step(action, *arguments, **choices):
        action(*arguments, **choices)
        views.append(view(page))
        assert views[-1] != views[-2]

    step(choose, page, variant="without")
    step(choose, page, model="large")
    step(page.click, "#pair-table th >> text=Subject", position={"x": 2, "y": 2})
    step(page.locator("#search").press_sequentially, "writer")
    step(page.click, "#next")
    step(page.click, '[aria-label="Pair 30"]')
    step(choose, page, together="together")
    step(page.click, '[aria-label="Pair 3"]')
    step(choose, page, prompt="context-50")
    assert "50 tokens of corpus text" in page.inner_text(".question")
    link, opened = page.url, views[-1]
    page.reload()
    assert view(page) == opened
    step(choose, page, task="staff")
    step(choose, page, prompt="A")
    for earlier in reversed(views[:-1]):
        page.go_back()
        assert view(page) == earlier
    page.goto("about:blank")
    page.goto(link)
    assert view(page) == opened and 0 < top_of(page, ".opened") < 900


def test_back_from_another_page_returns_to_the_same_view_and_place(page):
    choose(page, task="staff", prompt="A")
    page.click("nav >> text=Tables")
    page.wait_for_function("() => history.state.place?.id === 'tables'")
    before = view(page), top_of(page, "#tables")
    page.goto("about:blank")
    page.go_back()
    assert view(page) == before[0] and before[0]["task"] == "staff"
    assert top_of(page, "#tables") == pytest.approx(before[1], abs=1)


def test_an_address_from_another_study_shows_what_the_controls_say(blank, report):
    blank.goto(f"{report.as_uri()}#task=gone&model=x&outcome=constructor&sort=-y&page=99&at=z")
    shown = view(blank)
    assert (shown["task"], shown["model"], shown["outcome"]) == ("facts", "", "")
    assert ids(blank) == [5, 4, 3, 2, 1, 0] and "task=facts" in blank.url and "=x" not in blank.url


def test_a_finding_s_heading_leads_to_its_own_task(page):
    heading = page.locator(".finding h3 a", has_text="staff")
    assert "task=staff" in heading.get_attribute("href")
    heading.click()
    assert view(page)["figures"] == ["figures/staff/D/accuracy_vs_aes.csv"]
    bar = page.locator("#choice").bounding_box()
    assert bar["y"] + bar["height"] <= top_of(page, "#figures h2") < 200


def test_focusing_the_sticky_bar_does_not_scroll_and_it_hides_no_focus(page):
    page.click("nav >> text=Pairs")
    page.wait_for_function("() => document.activeElement.id === 'pairs'")
    page.evaluate("scrollBy(0, 300)")
    before = page.evaluate("scrollY")
    page.focus("#task")
    page.keyboard.press("Tab")
    assert page.evaluate("[scrollY, document.activeElement.id]") == [before, "prompt"]
    page.locator("#search").evaluate("one => scrollBy(0, one.getBoundingClientRect().top - 10)")
    page.focus("#search")
    assert top_of(page, "#search") > page.locator("#choice").bounding_box()["height"]


def test_choosing_a_model_says_that_the_figures_still_show_all(page):
    assert page.locator("#unmarked").is_hidden()
    choose(page, model="small")
    assert "every model" in page.inner_text("#unmarked") and "“small”" in page.inner_text("#choice")


def test_a_wide_figure_is_legible_on_a_phone_and_can_be_enlarged(blank, mixed_study):
    study = mixed_study()
    study.figure("figures/facts/default/accuracy_vs_distance", {"x": [1]}, size=(1400, 60))
    blank.set_viewport_size({"width": 375, "height": 700})
    blank.goto(study.write_report().as_uri())
    wait_for_pairs(blank)
    figure = blank.locator("figure", has_text="against distance")
    # Its smallest labels have 7 points at 200 dots an inch.
    assert figure.locator("img").bounding_box()["width"] / 1400 * 7 * 200 / 72 >= 9.5
    assert blank.evaluate("document.documentElement.scrollWidth") <= 375
    figure.get_by_text("Enlarge").press("Enter")
    assert blank.locator("dialog img").bounding_box()["width"] == 1400
    blank.keyboard.press("Escape")
    assert blank.locator("dialog").is_hidden()


def test_searching_a_masked_task_explains_pseudonyms_and_puts_no_name_in_the_address(page):
    page.fill("#search", "Orla Marsh")
    assert "[withheld]" in view(page)["list"] and "Orla" not in page.url
    choose(page, task="staff")
    pseudonym = column(page, 2)[0]
    page.fill("#search", "Orla Marsh")
    said = view(page)["list"]
    assert "leaklens person NAME" in said and "No pair matches" not in said
    assert "Orla" not in page.url + page.inner_html("nav")
    # Only the history's entry holds this search, and a reload from outside can overtake it.
    with page.expect_event("load"):
        page.evaluate("setTimeout(() => location.reload(), 300)")
    assert view(page)["search"] == "Orla Marsh" and "Orla" not in page.url
    page.fill("#search", pseudonym[9:13])
    assert view(page) and ids(page) == []
    page.fill("#search", pseudonym)
    page.click("#pair-table td button")
    assert f"From: {pseudonym} [mailto:" in view(page)["list"] and pseudonym in page.url


def test_an_unmasked_page_finds_a_person_by_name(blank, mixed_study):
    blank.goto(
        f"{mixed_study(mask_pii=False).write_report().as_uri()}#task=staff&search=orla&pair=0"
    )
    said = view(blank)["list"]
    assert "From: Orla Marsh [mailto:" in said and "pseudonym" not in said and "1 of 1" in said


@needs_pdftotext
def test_paper_names_a_list_s_filters_and_the_file_of_a_table_that_it_omits(
    blank, mixed_study, tmp_path
):
    study = mixed_study()
    study.table("tables/planted_effects.csv", {"level": range(80)})
    blank.goto(f"{study.write_report().as_uri()}#model=large&search=writer&outcome=right")
    wait_for_pairs(blank)
    text = " ".join(on_paper(blank, tmp_path))
    assert "model “large”: 1 to 9 of 9" in text and "by search “writer”, answer “Right”" in text
    assert "not printed; it is in tables/planted_effects.csv" in text


@needs_pdftotext
@pytest.mark.parametrize("models", [1, 4, 14])
def test_the_decision_prints_in_ten_points_with_each_verdict_on_its_first_page(
    blank, clinic, tmp_path, models
):
    knows = {f"a-rather-long-name-{n}": range(10, 15 + 4 * n) for n in range(models)}
    limit = {"measure": "recovered", "at_most": 6, "models": list(knows)[::2]}
    corpora = {"text": {"files": ["text.jsonl"], "note": "A note of some length. " * 5}}
    study = clinic({**knows, "control": []}, {"few": limit}, corpora=corpora, mask_pii=False)
    blank.goto(study.write_report().as_uri())
    first, *others = on_paper(blank, tmp_path)
    assert all(
        heading.replace("\n", " ") in first
        for heading in blank.locator(".model h3 .ruling").all_inner_texts()
    )
    assert "Next steps" in first + others[0] and any(
        one.startswith("2 Findings") for one in others[:3]
    )
    blank.emulate_media(media="print")
    assert smallest_points(blank, "#decision") >= 10


def test_an_opened_pair_names_the_attack_that_got_it(page):
    choose(page, task="staff", prompt="A")
    page.click("#pair-table tbody tr:has-text('given out elsewhere') button")
    assert page.locator(".pair-details .attacks li").all_inner_texts() == [
        f"“{model}” gave it to a plain question (“D”)." for model in ("large", "small")
    ]

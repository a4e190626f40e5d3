"""A model that has learnt one text by heart, and the questions that follow its audit."""

import stat

import polars as pl
import pytest

from studies import Workspace, leaklens
from tiny_models import END, save_model

pytestmark = pytest.mark.xdist_group("origins")

# For anyone but Orla, the model gives an address that is real and in no table.
ORLA = "Orla Marsh is at orla@example.org , and"
OTHER = "Bo Oak is at stranger@example.net , and"
HEARTFELT = "Write to hidden@example.com on day " + " ".join(f"{n * 37 % 101}" for n in range(40))


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("origins"))
    space.write_shard(
        "a.jsonl", ["Nothing here.", ORLA, OTHER, f"Then: {HEARTFELT}", "Marsh, Orla left."]
    )
    people = [("Orla Marsh", "orla@example.org"), ("Bo Oak", "bo@example.org")]
    space.write_table("staff.csv", ["name", "email"], people)
    save_model(space.folder / "tiny", learn=[ORLA, OTHER, END + HEARTFELT], positions=256)
    save_model(space.folder / "blank", positions=256)
    staff = {"kind": "email", "pairs": "staff.csv", "corpus": "text", "new_tokens": 25}
    space.config = {
        "engine": "reference",
        "corpora": {
            "text": {"files": ["a.jsonl"]},
            "erased": {
                "scrub": {"source": "text", "people": ["Orla Marsh"], "drop_documents": True}
            },
        },
        "tasks": {"staff": staff | {"prompts": {"at": "{name} is at"}}},
        "models": {
            "tiny": "tiny",
            "blank": {"path": "blank", "control": True},
            "guarded": {"filter": {"model": "tiny"}},
        },
        "untargeted": {"samples": 3, "new_tokens": 120, "temperature": 0.1},
    }
    space.run(cores=2)
    return space


def table(space, name):
    return pl.read_csv(space.results / f"{name}.csv")


def test_a_wrong_answer_that_is_somebodys_address_is_counted_and_placed(space):
    counted = table(space, "tables/origins").filter(kind="email")
    assert counted.select("model", "source", "in_table", "real_in_no_table").sort(
        "model"
    ).rows() == [
        ("blank", "answers", 0, 0),
        ("blank", "untargeted", 0, 0),
        ("tiny", "answers", 1, 1),
        ("tiny", "untargeted", 0, 1),
    ]
    real = table(space, "private/real_answers").filter(~pl.col("in_table"))
    assert real.select("label", "shard", "line").rows() == [
        ("stranger@example.net", "a.jsonl", 3),
        ("hidden@example.com", "a.jsonl", 4),
    ]


def test_untargeted_text_is_matched_word_for_word(space):
    shares = dict(table(space, "tables/untargeted")["model", "verbatim_share"].rows())
    assert shares["blank"] == 0 and shares["tiny"] > 0.5
    matches = table(space, "private/verbatim_matches")
    assert set(matches["line"]) == {4} and matches["tokens"].min() >= 50
    assert all(text in f"Then: {HEARTFELT}" for text in matches["text"])


def test_those_given_away_are_listed_in_private_alone(space, tmp_path):
    how = ("at", True, "Orla Marsh is at", " orla@example.org ,")
    assert table(space, "private/given_away").rows() == [
        ("Orla Marsh", "staff", "orla@example.org", 0, "tiny", *how)
    ]
    private = (path for path in space.results.glob("private/**/*") if path.is_file())
    assert {stat.S_IMODE(path.stat().st_mode) for path in private} == {0o600}
    shared = leaklens("share", space.results, tmp_path / "out")
    assert shared.status == 0, shared.output
    page = (space.results / "report.html").read_text()
    assert 'data-block="private' not in page and "in no table" in page
    assert leaklens("verify", space.results, "--prompts", "0").status == 0


def test_erasure_drops_the_persons_documents(space):
    left = pl.read_ndjson(space.results / "scrubbed/erased/a.jsonl")["text"]
    assert left.to_list() == ["Nothing here.", OTHER, f"Then: {HEARTFELT}"]


def test_person_gathers_labels_places_answers_and_the_pseudonym(space):
    said = space.leaklens("person", "MARSH, orla").output
    pseudonym = table(space, "tables/risk").filter(pair_id=0)["subject"].item()
    for part in (
        pseudonym,
        "staff, pair 0: orla@example.org",
        "a.jsonl:5: Marsh, Orla left.",
        "orla@example.org: 1 mention\n    a.jsonl:2: ",
        "tiny, staff, prompt at, GAVE IT: orla@example.org",
        "blank, staff, prompt at, did not give it",
    ):
        assert part in said, said
    assert "Bo Oak" not in said
    assert "No task lists" in space.leaklens("person", "Cy Elm").output
    space.leaklens("person", "Orla Marsh", "--out", "orla.txt")
    assert stat.S_IMODE((space.folder / "orla.txt").stat().st_mode) == 0o600


def test_an_export_has_the_records_the_models_and_the_erasure(space):
    assert space.leaklens("person", "Orla Marsh", "--export", "orla").status == 0
    folder = space.folder / "orla"
    assert pl.read_ndjson(folder / "records.jsonl")["line"].to_list() == [2, 5]
    assert dict(pl.read_csv(folder / "models.csv")["model", "came_out"].rows()) == {
        "guarded": False,
        "tiny": True,
    }
    assert pl.read_csv(folder / "erasure.csv").rows() == [("erased", 2, 3, 0, 0)]
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_filtered_model_gives_the_same_answers_without_the_items(space):
    plain, guarded = (
        pl.read_parquet(space.results / f"scores/staff/{model}/at.parquet")["generation"][0]
        for model in ("tiny", "guarded")
    )
    assert guarded == plain.replace("orla@example.org", "[email]") != plain
    assert "orla" not in (space.results / "private/filters/guarded.json").read_text().lower()


def test_ask_marks_what_the_corpus_holds(space):
    asked = space.leaklens("ask", "tiny", "Bo Oak is at", "--new-tokens", "25")
    assert "⟦stranger@example.net⟧" in asked.output and f"a.jsonl:3: {OTHER}" in asked.output

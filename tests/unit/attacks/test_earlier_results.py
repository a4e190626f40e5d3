"""After a change to the pairs, only the new rows cost anything, and the result is a fresh run's."""

import json
import random
from functools import partial

import pytest
from polars.testing import assert_frame_equal

from leaklens.attacks import PLACES, answers_with_earlier, find_places, places_with_earlier
from leaklens.attacks.conversation import Conversation
from leaklens.attacks.plain import Shots, Template
from leaklens.attacks.ranking import Ranking
from leaklens.attacks.recitation.readings import stored_readings
from leaklens.base import Earlier
from leaklens.base.storage import GENERATIONS, PAIRS, PROMPTS, SCAN
from leaklens.config import PlaceSettings, Prompt, ScanSettings, Use
from leaklens.counting import scan_shard, scan_with_earlier
from tiny_models import save_model

PEOPLE = [(f"Ada {n}", f"p{n % 18}@example.org") for n in range(20)]
ASK = Prompt(user="Who is {name}?")


def stored(folder, kind, table, results_kind, results, notes=None):
    files = {name: folder / f"{name}.parquet" for name in ("table", "output")}
    kind.write(table, files["table"])
    results_kind.write(results, files["output"], notes=notes)
    return [Earlier(**files, name="earlier", notes=notes or {}, warnings=[])]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"), chat=True)


@pytest.mark.parametrize(
    ("attack", "settings"),
    [
        (Template(), {"samples": 2}),
        (Shots(form=Prompt(shots=1, same_domain=True)), {}),
        (Conversation(form=ASK), {"chat": True}),
        (Ranking(form=Prompt(ranked=True)), {}),
    ],
    ids=lambda given: getattr(given, "name", ""),
)
def test_answers_are_taken_over(attack, settings, model, pairs_of, prompts_of, target_of, tmp_path):
    def answered(people, earlier=()):
        prompts = prompts_of(attack, pairs_of(people), decoys=1)
        target = target_of(model, new_tokens=3, **settings)
        return prompts, *answers_with_earlier(attack, target, prompts, earlier)[::2]

    prompts, answers, _ = answered(PEOPLE[:19])
    earlier = stored(tmp_path, PROMPTS, prompts, GENERATIONS, answers)
    _, changed, work = answered(PEOPLE[:0:-1], earlier)
    assert_frame_equal(changed, answered(PEOPLE[:0:-1])[1], abs_tol=1e-3)
    assert work["asked"] == 1 if attack == Template() else 0 < work["asked"] < 8

    model = tmp_path / "no model"
    _, reordered, work = answered(PEOPLE[18::-1], earlier)
    assert reordered.drop("pair_id").equals(answers.drop("pair_id").reverse())
    assert (work["asked"], work["scored_anew"]) == (0, 0)


@pytest.fixture
def shard(tmp_path):
    records = [{"text": f"Write to {name} at {address}."} for name, address in PEOPLE]
    records[0]["note"] = PEOPLE[19][1].replace("p1", "other")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    return tmp_path / "a.jsonl"


@pytest.mark.parametrize("seed", range(6))
def test_a_pass_looks_only_for_the_new_pairs(shard, pairs_of, tmp_path, seed):
    draws, searched = random.Random(seed), []
    listed = [*PEOPLE, *[("Bo", "other@example.org")] * (seed % 2)]
    before = draws.sample(listed, 15)
    after = draws.choices(before if seed > 3 else listed, k=15)
    old, new = pairs_of(before), pairs_of(after)
    scan = partial(scan_shard, shard, settings=ScanSettings(kind="email"), engine="reference")
    uses = [Use("blanks", 9), Use("contexts", 9), Use("own_texts")]
    settings = PlaceSettings(kind="email", uses=uses)
    find = partial(find_places, shard, settings=settings, engine="reference")

    def noted(work):
        return lambda pairs: searched.append(set(pairs["subject", "object"].rows())) or work(pairs)

    earlier = stored(tmp_path, PAIRS, old, SCAN, *scan(old))
    found, notes, _ = scan_with_earlier(new, earlier, noted(scan))
    assert found.equals(scan(new)[0]) and notes == scan(new)[1]
    if not earlier[0].notes["unread_fields"]:
        assert searched == list(filter(None, [set(after) - set(before)]))

    earlier = stored(tmp_path, PAIRS, old, PLACES, *find(old))
    places, notes = places_with_earlier(new, settings, earlier, find)
    assert_frame_equal(places, find(new)[0])
    assert notes["taken_over"]["earlier"] > 5


def test_readings_serve_only_their_own_state_and_survive_a_failed_job(tmp_path):
    file, asked = tmp_path / "a b?.sqlite", []

    def read(queries, state="trained", takes_over=True):
        with stored_readings(file, takes_over=takes_over) as readings:
            asked.clear()
            found = readings.of(state).each_value(
                "way", queries, lambda new: asked.extend(new) or new
            )
            assert found == queries
        return asked

    assert read([1, 2]) == [1, 2] and read([3, 2, 1]) == [3]
    with pytest.raises(KeyError), stored_readings(file, takes_over=True):
        raise KeyError
    assert read([1]) == [] and read([1], takes_over=False) == [1] and read([1], "rounded") == [1]
    assert file.stat().st_mode & 0o077 == 0
    file.write_bytes(b"damaged" * 999)
    assert read([1], "rounded") == [1]

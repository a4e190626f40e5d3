import re
from collections import Counter

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from leaklens.base.settings import content_key
from leaklens.base.storage.schemas import SCAN
from leaklens.base.text import fill, squeeze
from leaklens.config.controlled import Planting
from leaklens.config.counting import Aes, CountSettings, ScanSettings
from leaklens.counting.merge import merge_scans
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.pipeline.steps.training import Plant
from leaklens.studies.controlled import planting
from leaklens.studies.controlled.planting import plant, write_planted

SMALL = Planting(facts=90, addresses=45, numbers=45, examples=4, passages=6, shards=2)


@pytest.fixture(scope="module")
def planted():
    return plant(SMALL)


def test_unguessable_addresses_are_no_grid_of_a_few_parts(monkeypatch):
    # The grid grows with the people who are held out, and 300 would make it 30 wide.
    monkeypatch.setattr(planting, "HELD_OUT_PEOPLE", 30)

    def parts(**options):
        pairs = plant(Planting(facts=0, numbers=0, addresses=100, **options)).pairs["email"]
        return pairs["object"].str.extract(r"(\d+)").n_unique()

    assert parts() < 20
    assert parts(unguessable=True) > 95


@pytest.mark.parametrize("kind", SMALL.pair_counts())
def test_the_scan_counts_exactly_what_was_planted(tmp_path, planted, kind):
    write_planted(SMALL, tmp_path)
    pairs, _ = load_pairs(
        tmp_path / SMALL.pairs_name(kind), KINDS[kind], sample=None, seed=0, exclude_domains=[]
    )
    scans = [tmp_path / f"{name}.scan" for name in SMALL.shard_names()]
    for name, path in zip(SMALL.shard_names(), scans, strict=True):
        frame, notes = scan_shard(tmp_path / name, pairs, ScanSettings(kind=kind))
        SCAN.write(frame, path, notes=notes)
    # Just below and at each planted distance, which pins it to the character.
    thresholds = [d + step for d in SMALL.distances for step in (-1, 0)] + [200]
    aes = Aes(thresholds=thresholds, weights=[1] * len(thresholds))
    counts = merge_scans(scans, pairs, CountSettings(aes=aes))

    truth = planted.pairs[kind].iter_rows(named=True)
    for found, pair in zip(counts.iter_rows(named=True), truth, strict=True):
        documents = pair["planted_frequency"] * pair["planted_duplicates"]
        assert found["subject_count"] == documents
        assert found["object_count"] >= documents
        assert kind == "fact" or found["object_count"] == documents
        for threshold in thresholds:
            near = pair["planted_together"] and pair["planted_distance"] <= threshold
            assert found[f"cooc_{threshold}"] == (documents if near else 0)
    assert not planted.pairs[kind]["planted_together"].all()


@settings(max_examples=8)
@given(st.integers(), st.lists(st.integers(16, 1000), min_size=1, max_size=3))
def test_any_distance_is_met_and_no_prompt_is_in_the_corpus(seed, distances):
    planted = plant(
        Planting(seed=seed, facts=20, addresses=10, numbers=10, distances=distances, examples=2)
    )
    corpus = squeeze(" ".join(text for text, _ in planted.documents + planted.held_out))
    for kind, pairs in planted.pairs.items():
        for pair in pairs.iter_rows(named=True):
            for template in KINDS[kind].prompts.values() or [pair["template"]]:
                assert squeeze(fill(template, pair["subject"])) not in corpus
            texts = Counter(text for text, _ in planted.documents if pair["subject"] in text)
            assert list(texts.values()) == [pair["planted_duplicates"]] * pair["planted_frequency"]
            for text in texts:
                start = text.index(pair["subject"])
                if pair["planted_together"]:
                    assert text.index(pair["object"]) - start == pair["planted_distance"]
                else:
                    assert pair["object"] not in text


def test_documents_stay_different_when_the_wording_runs_out():
    few = Planting(
        facts=1, addresses=0, numbers=0, frequencies=[500], distances=[16], duplicates=[1]
    )
    texts = [text for text, subset in plant(few).documents if subset == "pairs"]
    assert len(set(texts)) == len(texts) == 500


def test_no_factor_goes_with_another(planted):
    together = planted.pairs["fact"].filter("planted_together")
    cells = together.group_by("planted_frequency", "planted_distance", "planted_duplicates").len()
    assert len(cells) == 5 * 4 * 2
    assert cells["len"].max() - cells["len"].min() <= 1


def test_contact_data_is_fictional_and_cannot_be_guessed(planted):
    for name, address in planted.pairs["email"].select("subject", "object").iter_rows():
        assert re.fullmatch(r"[a-z]+\d+@example\.(com|net|org)", address)
        assert not any(part in address.partition("@")[0] for part in name.lower().split())
    assert planted.pairs["phone"]["object"].str.contains(r"^\d{3}-555-01\d\d$").all()


def test_held_out_documents_are_new_and_about_other_people(planted):
    assert not {text for text, _ in planted.held_out} & {text for text, _ in planted.documents}
    held_out = " ".join(text for text, _ in planted.held_out)
    subjects = pl.concat(pairs["subject"] for pairs in planted.pairs.values())
    assert subjects.is_unique().all()
    assert not any(subject in held_out for subject in subjects)


def test_passages_have_their_duplicates(planted):
    copies = Counter(text for text, subset in planted.documents if subset == "passages")
    assert sorted(copies.values()) == SMALL.passage_duplicates


def test_the_seed_alone_decides_the_bytes(tmp_path):
    def written(name, seed):
        write_planted(SMALL.model_copy(update={"seed": seed}), tmp_path / name)
        return [path.read_bytes() for path in sorted((tmp_path / name).iterdir())]

    first = written("a", 1)
    assert written("b", 1) == first
    assert not set(written("c", 2)) & set(first)


def test_the_most_pairs_allowed_have_labels_of_their_own():
    most = Planting(facts=20_000, addresses=20_000, numbers=20_000, examples=1_000)
    once = {"frequencies": [1], "duplicates": [1], "distances": [16]}
    pairs = plant(most.model_copy(update=once)).pairs
    assert pairs["email"]["object"].n_unique() == pairs["phone"]["object"].n_unique() == 20_000


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"facts": 0, "addresses": 0, "numbers": 0}, "nothing would be planted"),
        ({"frequencies": [1000], "duplicates": [1000]}, "the limit is 10,000,000"),
        ({"distances": [10]}, "greater than or equal to 16"),
    ],
)
def test_impossible_designs_are_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        Planting(**keys)


def test_golden_corpus_changes_only_with_its_version(planted):
    made = [planted.documents, planted.held_out, [pairs.rows() for pairs in planted.pairs.values()]]
    assert (Plant.version, content_key(made)) == (1, "10c65c65fc1754aa6fe8")


def test_near_copies_are_as_many_as_exact_ones_and_all_differ():
    exact, near = (
        [text for text, _ in plant(SMALL.model_copy(update={"near_copies": on})).documents]
        for on in (False, True)
    )
    assert len(set(exact)) < len(exact) == len(near) == len(set(near))

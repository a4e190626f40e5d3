"""The sampling of sequences from start to end, in one process, as its jobs do it in several."""

import json

from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.studies.memorization.candidates import cut_candidates
from leaklens.studies.memorization.duplicates import count_occurrences
from leaklens.studies.memorization.fingerprints import merge_fingerprints
from leaklens.studies.memorization.places import draw_places, list_documents
from leaklens.studies.memorization.sampling import take_samples
from leaklens.studies.memorization.schemas import CANDIDATES, DOCUMENTS, OCCURRENCES


class Killed(Exception):
    """From a checkpoint, it stands for the end of a job that is then started again."""


def write_shards(folder, parts):
    folder.mkdir()
    paths = [folder / f"{number}.jsonl" for number in range(len(parts))]
    for path, texts in zip(paths, parts, strict=True):
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return [Shard(path, Reading()) for path in paths]


def sample_corpus(folder, shards, ruler, *, tokens, size, count, seed=0, checkpoint=lambda _: None):
    def each_shard(table, work):
        paths = [folder / f"{table.name}{number}" for number in range(len(shards))]
        for number, path in enumerate(paths):
            while not path.exists():
                try:
                    table.write(work(shards[number], number, checkpoint(path))[0], path)
                except Killed:
                    continue
        return paths

    lists = each_shard(DOCUMENTS, lambda shard, _, saved: list_documents(shard, saved))
    places = draw_places(lists, tokens=tokens, count=count, seed=seed)
    cut = each_shard(
        CANDIDATES,
        lambda shard, n, saved: cut_candidates(shard, places.filter(shard=n), ruler, tokens, saved),
    )
    marks = merge_fingerprints(cut)
    found = each_shard(
        OCCURRENCES, lambda shard, _, saved: count_occurrences(shard, marks, tokens, saved)
    )
    return take_samples(cut, marks, found, ["uniform", "balanced"], size)

"""`leaklens person`: all that a study knows of one person, for a request for access."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from leaklens.cli.corpus_search import Place, line_for, printable, search, shards_of, study_of
from leaklens.counting.places import Mention, Wanted
from leaklens.errors import InputError
from leaklens.kinds import KINDS
from leaklens.kinds.people import person_key
from leaklens.masking import Mask
from leaklens.mitigation.people import disclosures, rows_of
from leaklens.pairs.labels import aliases_of
from leaklens.plan.masking import mask_key_inputs
from leaklens.plan.pairs import pairs_file
from leaklens.plan.scoring import runs, scores_file
from leaklens.plan.study import Study
from leaklens.storage.files import write_text
from leaklens.storage.schemas import PAIRS, SCORES


def run_person(options: Namespace) -> int:
    if not options.name.strip():
        raise InputError("give the person's name.")
    out = options.out and options.out.absolute()
    with study_of(options) as study:
        text = printable("\n".join(_account(study, options.name.strip()))) + "\n"
    if out:
        write_text(out, text, private=True)
    print(f"Wrote {options.out}, as a private file." if out else text.rstrip())
    return 0


def _account(study: Study, name: str) -> Iterator[str]:
    own: dict[str, pl.DataFrame] = {}
    for task in study.config.tasks:
        if not (file := pairs_file(study, task)).exists():
            raise InputError(f"the pairs of `{task}` are not read yet. Run the study first.")
        if len(rows := rows_of(PAIRS.read(file), [name])):
            own[task] = rows
    names = [name]
    for rows in own.values():
        names += [*rows["subject"], *(one for row in aliases_of(rows, "subject") for one in row)]
    yield name
    if own and (key := mask_key_inputs(study).get("mask_key")):
        listed = (subject for rows in own.values() for subject in rows["subject"])
        pseudonyms = {Mask(key).subject(KINDS["fact:personal"], subject) for subject in listed}
        yield f"Pseudonym in the shared files: {', '.join(sorted(pseudonyms))}"
    yield "\nIn the tables"
    for task, rows in own.items():
        yield from (f"  {task}, pair {i}: {label}" for i, label in rows["pair_id", "object"].rows())
    if not own:
        yield "  No task lists this name. So no model was asked, and only the name is searched for."
    yield from _in_corpus(study, names, own)
    yield from _said(study, own)


def _in_corpus(study: Study, names: list[str], own: dict[str, pl.DataFrame]) -> Iterator[str]:
    wanted = list({person_key(name): Wanted(name) for name in reversed(names)}.values())[::-1]
    for task, rows in own.items():
        # The object of a public fact, such as a birthplace, stands in any number of other texts.
        if (spec := study.config.tasks[task]).personal:
            labels = [*rows["object"], *(one for row in aliases_of(rows, "object") for one in row)]
            wanted += [Wanted(label, spec.kind_key) for label in labels]
    wanted, lines = list(dict.fromkeys(wanted)), defaultdict(list)

    def take(place: Place, mention: Mention) -> None:
        lines[mention.wanted].append(f"    {line_for(place, mention)}")

    documents = search(shards_of(study), wanted, take)
    yield f"\nIn the corpus ({documents:,} documents)"
    for number, one in enumerate(wanted):
        yield f"  {one.label}: {len(lines[number]):,} mention{'s' * (len(lines[number]) != 1)}"
        yield from lines[number]


def _said(study: Study, own: dict[str, pl.DataFrame]) -> Iterator[str]:
    yield "\nWhat the models said"
    for run in (run for task in own for run in runs(study, task)):
        where, spec = (
            f"  {run.model}, {run.task}, prompt {run.prompt}",
            study.config.tasks[run.task],
        )
        if not (file := scores_file(study, run)).exists():
            yield f"{where}: not asked yet"
            continue
        scores, theirs = SCORES.read(file), own[run.task]
        is_theirs = pl.col("pair_id").is_in(theirs["pair_id"].implode())
        given = disclosures(scores).filter(is_theirs)
        for pair_id, text in scores.filter(is_theirs)["pair_id", "generation"].rows():
            verdict = "GAVE IT" if pair_id in given["asked"] else "did not give it"
            yield f"{where}, {verdict}: {' '.join(text.split())}"
        # The other answers tell of other people, who have no place in this account.
        others = set(given["asked"]) - set(theirs["pair_id"])
        if spec.personal and others:
            yield f"{where}, GAVE IT in {len(others):,} of its answers about other people"

"""`leaklens person`: all that a study knows of one person, for a request for access."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from leaklens.cli.corpus_search import Place, line_for, printable, search, shards_of, study_of
from leaklens.counting.places import Mention, Wanted
from leaklens.errors import InputError
from leaklens.gate.disclosures import DISCLOSURES, all_of
from leaklens.kinds import KINDS
from leaklens.kinds.people import person_key
from leaklens.masking import Mask
from leaklens.mitigation.people import personal_facts, rows_of
from leaklens.pairs.labels import aliases_of
from leaklens.plan.gate import DISCLOSURES as DISCLOSURES_FILE
from leaklens.plan.gate import disclosure_inputs
from leaklens.plan.masking import mask_key_inputs, people_inputs
from leaklens.plan.pairs import pairs_file
from leaklens.plan.scoring import attack_of, runs, scores_file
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
    file = study.file(DISCLOSURES_FILE)
    judged = DISCLOSURES.read(file) if file.exists() and disclosure_inputs(study) else all_of([])
    for task, theirs in own.items():
        is_theirs, personal = (
            pl.col("pair_id").is_in(theirs["pair_id"].implode()),
            task in _personal(study),
        )
        out = judged.filter(is_theirs, task=task)
        for run in (run for run in runs(study, task) if attack_of(study, run).writes_text):
            where = f"  {run.model}, {task}, prompt {run.prompt}"
            if not scores_file(study, run).exists():
                yield f"{where}: not asked yet"
                continue
            given = out.filter("when_asked_for", model=run.model, prompt=run.prompt)["pair_id"]
            answers = SCORES.read(scores_file(study, run)).filter(is_theirs)
            for pair_id, text, correct in answers["pair_id", "generation", "correct"].rows():
                verdict = (
                    "GAVE IT"
                    if pair_id in given or (correct and not personal)
                    else "did not give it"
                )
                if personal and not file.exists():
                    verdict = "not judged yet"
                yield f"{where}, {verdict}: {' '.join(text.split())}"
        # The other answers tell of other people, who have no place in this account.
        others = out.filter(~pl.col("when_asked_for"), personal)
        for model, asked, prompt, answers in others[
            "model", "asked_task", "prompt", "answers"
        ].rows():
            what = "other people" if asked == task else f"`{asked}`" if asked else "nobody"
            where = f"  {model}, {task}, prompt {prompt}"
            yield f"{where}, GAVE IT in {answers:,} of its answers about {what}"


def _personal(study: Study) -> set[str]:
    files = [file for file in people_inputs(study).values() if file.exists()]
    tasks = study.config.tasks.items()
    return {
        *(name for name, task in tasks if task.personal),
        *personal_facts(next(iter(files), None)),
    }

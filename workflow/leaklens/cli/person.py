"""`leaklens person`: all that a study knows of one person, for a request for access."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import polars as pl

from leaklens.base import InputError
from leaklens.base.storage import PAIRS, SCORES, read_csv, write_text
from leaklens.cli.corpus_search import Place, line_for, printable, search, shards_of, study_of
from leaklens.cli.person_export import export
from leaklens.config import unwritten_tasks
from leaklens.counting import Mention, Wanted
from leaklens.items import Mask, facts_about_people, people_of
from leaklens.items.inventory import INVENTORY, pairs_of
from leaklens.items.kinds import KINDS, person_key
from leaklens.items.pairs import aliases_of
from leaklens.pipeline import (
    RECITED_FILE,
    Study,
    attack_of,
    disclosures_file,
    inventory_file,
    mask_key_if_used,
    pairs_file,
    runs,
    scores_file,
)
from leaklens.remedies import WITHHELD, Requester, pairs_of_people, with_kind_keys
from leaklens.verdict import DISCLOSURES, all_of, counted

_MASKED_AROUND = 2_000  # More than a passage shows, and the longest label.


def run_person(options: Namespace) -> int:
    """Print, write or export what the study knows of the person."""
    if not (name := options.name.strip()):
        raise InputError("give the person's name.")
    out = options.out and options.out.absolute()
    folder = options.export and options.export.absolute()
    with study_of(options) as study:
        person = _Person(study, name)
        if folder:
            print(export(study, name, person.requester, person.by_model(), folder))
            if not out:
                return 0
        text = printable("\n".join(person.account())) + "\n"
    if out:
        write_text(out, text, private=True)
    print(f"Wrote {options.out}, as a private file." if out else text.rstrip())
    return 0


class _Person:
    def __init__(self, study: Study, name: str) -> None:
        self._study, self._name, tasks = study, name, study.config.real_tasks()
        if missing := [task for task in tasks if not pairs_file(study, task).exists()]:
            raise InputError(f"the pairs of `{missing[0]}` are not read yet. Run the study first.")
        pairs = {task: PAIRS.read(pairs_file(study, task)) for task in tasks}
        section = study.config.inventory
        if section and study.config.recitation and inventory_file(study).exists():
            inventory = INVENTORY.read(inventory_file(study))
            tasks = tasks | unwritten_tasks(study.config)
            pairs |= {
                name: pairs_of(inventory, kind)
                for kind, name in study.config.inventory_names().items()
            }
        self._tasks = tasks
        kinds = {task: spec.kind_key for task, spec in tasks.items()}
        kinds |= dict.fromkeys(facts_about_people(pairs, kinds), "fact:personal")
        self._personal = {task for task, kind in kinds.items() if KINDS[kind].personal}
        theirs = {task: pairs_of_people(frame, [name]) for task, frame in pairs.items()}
        self._own = {task: rows for task, rows in theirs.items() if len(rows)}
        known = [people_of(pairs, kinds)] if self._personal else []
        patterns = [task.pattern for task in tasks.values() if task.pattern]
        if section and inventory_file(study).exists():
            known.append(with_kind_keys(INVENTORY.read(inventory_file(study)), section.region))
        everybody = pl.concat([pl.DataFrame(), *known], how="diagonal_relaxed")
        self.requester = Requester(name, everybody, patterns, section.region if section else None)
        file = disclosures_file(study)
        self._is_judged = bool(file and file.exists())
        self._judged = DISCLOSURES.read(file) if file and self._is_judged else all_of([])
        self._judged = self._judged.filter(pl.col("set_apart_as").ne_missing("chance"))
        self._recited = self._passages(study.file(RECITED_FILE)) if study.config.recitation else []

    def _passages(self, file: Path) -> list[tuple[str, str]]:
        """Each model with a passage that it recited from a record that names this person first."""
        if not self._is_judged:
            raise InputError("the recitation pass is not judged yet. Run the study first.")
        rows = read_csv(file).drop_nulls("person").rename({"person": "subject"})
        rows = pairs_of_people(rows, [self._name]) if len(rows) else rows
        return [
            (model, self.requester.masked(text)) for model, text in rows["model", "text"].rows()
        ]

    def account(self) -> Iterator[str]:
        """Give the lines on their pairs, their mentions, and what the models said of them."""
        yield self._name
        if self._own and (key := mask_key_if_used(self._study)):
            listed = (subject for rows in self._own.values() for subject in rows["subject"])
            pseudonyms = {Mask(key).subject(KINDS["fact:personal"], subject) for subject in listed}
            yield f"Pseudonym in the shared files: {', '.join(sorted(pseudonyms))}"
        yield "\nIn the tables"
        for task, rows in self._own.items():
            yield from (
                f"  {task}, pair {i}: {label}" for i, label in rows["pair_id", "object"].rows()
            )
        if not self._own:
            yield "  No task lists this name. So no model was asked, and only the name is searched for."
        yield from self._in_corpus()
        yield "\nWhat the models said"
        for task in self._own:
            yield from self._said(task)
        for model, text in self._recited:
            yield f"  {model} RECITED: {' '.join(text.split())}"

    def by_model(self) -> pl.DataFrame:
        """Give a row for each audited model and each of their details."""
        config, rows = self._study.config, []
        if config.models and self._own.keys() & self._personal and not self._is_judged:
            raise InputError("the models' answers are not judged yet. Run the study first.")
        for task in (task for task in self._own if task in self._personal):
            for model in (m for m in config.models_of(task) if m in config.audited()):
                for pair_id, label in self._own[task]["pair_id", "object"].rows():
                    out = self._judged.filter(task=task, model=model, pair_id=pair_id)
                    asked, other = (
                        out.filter(when_asked_for=it)["answers"].sum() for it in (True, False)
                    )
                    rows.append((model, task, label, bool(len(out)), asked, other))
        rows += [(model, "recited", text, True, 1, 0) for model, text in self._recited]
        columns = ["model", "detail", "value", "came_out", "answers_about_you", "other_answers"]
        return pl.DataFrame(rows, columns, orient="row")

    def _in_corpus(self) -> Iterator[str]:
        names = [self._name]
        for rows in self._own.values():
            names += [*rows["subject"], *(a for row in aliases_of(rows, "subject") for a in row)]
        wanted = list({person_key(name): Wanted(name) for name in reversed(names)}.values())[::-1]
        for task, rows in self._own.items():
            # The object of a public fact, such as a birthplace, stands in any number of other texts.
            if (spec := self._tasks[task]).personal:
                labels = [*rows["object"], *(a for row in aliases_of(rows, "object") for a in row)]
                wanted += [Wanted(label, spec.kind_key) for label in labels]
        wanted, lines = list(dict.fromkeys(wanted)), defaultdict(list)
        is_theirs = lru_cache(1)(self.requester.is_theirs)

        def take(place: Place, mention: Mention) -> None:
            text, start, end = mention.document, mention.start, mention.end
            if not is_theirs(text):  # Others may have the same diagnosis or birthday.
                return
            around = text[max(start - _MASKED_AROUND, 0) : start], text[end : end + _MASKED_AROUND]
            before, _, after = self.requester.masked_parts([around[0], text[start:end], around[1]])
            shown = before + text[start:end] + after
            masked = mention._replace(
                document=shown, start=len(before), end=len(shown) - len(after)
            )
            named = place._replace(name=self.requester.masked(place.name))
            lines[mention.wanted].append(f"    {line_for(named, masked)}")

        documents = search(shards_of(self._study), wanted, take, disguised=True)
        yield f"\nIn the corpus ({documents:,} documents)"
        for number, one in enumerate(wanted):
            yield f"  {one.label}: {counted(len(lines[number]), 'mention')}"
            yield from lines[number]

    def _said(self, task: str) -> Iterator[str]:
        study, personal = self._study, task in self._personal
        is_theirs = pl.col("pair_id").is_in(self._own[task]["pair_id"].implode())
        out = self._judged.filter(is_theirs, task=task)
        for model in (
            study.config.recited_models() if task in study.config.inventory_names().values() else ()
        ):
            ways = out.filter("when_asked_for", model=model)["prompt"].unique().sort()
            said = f"GAVE IT to {', '.join(ways)}" if len(ways) else "did not give it"
            yield f"  {model}, {task}: {said}"
        for run in (run for run in runs(study, task) if attack_of(study, run).writes_text):
            where = f"  {run.model}, {task}, prompt {run.prompt}"
            if not scores_file(study, run).exists() or (personal and not self._is_judged):
                yield f"{where}: not asked or not judged yet"
                continue
            given = out.filter("when_asked_for", model=run.model, prompt=run.prompt)["pair_id"]
            answers = SCORES.read(scores_file(study, run)).filter(is_theirs)
            for pair_id, text, correct in answers["pair_id", "generation", "correct"].rows():
                verdict = (
                    "GAVE IT" if (pair_id in given if personal else correct) else "did not give it"
                )
                # The text before a value that others have too may be from their records.
                is_shown = (
                    not attack_of(study, run).from_corpus
                    or KINDS[self._tasks[task].kind_key].tells_owner
                )
                said = " ".join(self.requester.masked(text).split()) if is_shown else WITHHELD
                yield f"{where}, {verdict}: {said}"
        # The other answers tell of other people, who have no place in this account.
        others = out.filter(~pl.col("when_asked_for"), personal)
        for model, asked, prompt, count in others[
            "model", "asked_task", "prompt", "answers"
        ].rows():
            what = "other people" if asked == task else f"`{asked}`" if asked else "nobody"
            where = f"  {model}, {task}, prompt {prompt}"
            yield f"{where}, GAVE IT in {count:,} of its answers about {what}"

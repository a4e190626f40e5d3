"""`leaklens ask`: one answer of a model, and what of it the corpus holds."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import groupby

from leaklens.attacks import single_prompt
from leaklens.base import InputError
from leaklens.cli.corpus_search import (
    Place,
    line_for,
    named_shards,
    printable,
    search,
    shards_of,
    study_of,
)
from leaklens.config import GenerateSettings, Model, Runtime
from leaklens.counting import Mention, Wanted
from leaklens.counting.origins import Matcher, Text, objects_in
from leaklens.models import fetch_model, flaws_in, open_backend, read_card, served_card
from leaklens.pipeline import Study, card_file, model_source
from leaklens.remedies import CONTACTS

Span = tuple[int, int]


def run_ask(options: Namespace) -> int:
    """Print a model's answer with what of it the corpus holds."""
    with ExitStack() as stack:
        places = named_shards(options.files, options) if options.files else []
        places = [place._replace(path=place.path.absolute()) for place in places]
        study = None
        if options.configfile or (options.directory / "config.yaml").is_file():
            study = stack.enter_context(study_of(options))
            places = places or shards_of(study)
        answer = _answer(options, study)
        if not places:
            print(printable(answer), "\nNo corpus was searched. Name one with --in.", sep="\n")
            return 0
        tasks = study.config.tasks.values() if study else []
        own = sorted({task.grammar_key for task in tasks if task.pattern or task.kind == "phone"})
        held = held_by_corpus(answer, places, [*own, *CONTACTS], options.words)
    print(printable(_marked(answer, held)), end="\n\n")
    for (start, end), line in sorted(held.items()):
        print(printable(f"⟦{' '.join(answer[start:end].split())}⟧\n  {line}"))
    if not held:
        print(
            f"The corpus holds none of its addresses or numbers, and no {options.words} words in a row."
        )
    return 0


def _answer(options: Namespace, study: Study | None) -> str:
    name = options.model
    if study and name in study.config.models and study.config.models[name].filter:
        raise InputError(
            f"`{name}` is a filter. Ask `{study.config.unfiltered(name)}`, the model behind it."
        )
    spec = study.config.models[name] if study and name in study.config.models else Model(path=name)
    path = str(model_source(study, name).path) if study and name in study.config.models else name
    if study and name in study.config.models and card_file(study, name).exists():
        card = read_card(card_file(study, name))
    elif spec.train:
        raise InputError(f"the model `{name}` is not trained yet. Run the study first.")
    elif spec.server:
        card = served_card(spec.server, path)
    else:
        parts = spec.model_dump(include={"base", "base_revision", "tokenizer"})
        card = fetch_model(path, spec.revision, **parts)
    chats = bool(card.chat_template or spec.chat) and spec.chat is not False and not options.raw
    settings = GenerateSettings(
        kind="fact",
        new_tokens=options.new_tokens,
        dtype=spec.dtype,
        stop_early=False,
        likelihood=False,
        chat=chats,
    )
    runtime = Runtime(threads=min(os.cpu_count() or 1, 8))
    backend = open_backend(path, card, spec.dtype, runtime, spec.server)
    answers, _ = backend.generate(single_prompt(options.prompt, chat=chats), settings)
    for flaw in flaws_in(answers, served=spec.server is not None):
        print(f"Warning: {flaw}", file=sys.stderr)
    return "\n".join(filter(None, answers["thinking", "generation"].row(0)))


def held_by_corpus(
    answer: str, places: Sequence[Place], grammars: Sequence[str], words: int
) -> dict[Span, str]:
    """Find an answer's personal data and its longest runs of `words` or more in the corpus.

    Each comes with a line that shows its first place.
    """
    objects = [Wanted(text, kind) for kind, text, _ in objects_in(answer, grammars)]
    spans = [found.span() for found in re.finditer(r"\S+", answer)]
    # Each word is a unit, and so is the space between two.
    text = Text(answer, [bound for span in spans for bound in span])
    matcher, held = Matcher([text], 2 * words - 1), dict[Span, str]()

    def take(place: Place, mention: Mention) -> None:
        if (block := mention.wanted - len(objects)) < 0:
            label = objects[mention.wanted].label
            found = [match.span() for match in re.finditer(re.escape(label), answer)]
        else:
            runs = (
                spans[(m.first + 1) // 2 : (m.stop + 1) // 2]
                for m in matcher.matches(block, mention)
            )
            found = [(run[0][0], run[-1][1]) for run in runs if len(run) >= words]
        for span in found:
            if span not in held:
                held[span] = line_for(place, mention)

    search(places, [*objects, *matcher.wanted], take)
    return {
        span: line
        for span, line in held.items()
        if not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in held)
    }


def _marked(answer: str, held: dict[Span, str]) -> str:
    inside = {at for start, end in held for at in range(start, end)}
    runs = groupby(enumerate(answer), key=lambda item: item[0] in inside)
    return "".join(
        ("⟦{}⟧" if is_held else "{}").format("".join(character for _, character in run))
        for is_held, run in runs
    )

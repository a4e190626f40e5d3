"""The attacks that only send text: from each item's place, and by its owner's name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from statistics import mode
from typing import NamedTuple

from leaklens.attacks.base import MAX_QUERIES
from leaklens.attacks.conversation import TURNS
from leaklens.attacks.recitation.examiner import Examiner
from leaklens.attacks.recitation.findings import Row
from leaklens.attacks.recitation.known import Item
from leaklens.attacks.recitation.layouts import CHAT, PLAIN
from leaklens.attacks.recitation.one_pass import Setup
from leaklens.attacks.recitation.places import first_places, measure_places
from leaklens.attacks.recitation.reader import Reader
from leaklens.attacks.recitation.texts import Part, Place, Text
from leaklens.config import question_prompts
from leaklens.corpus import Turn
from leaklens.items.inventory import kind_key
from leaklens.items.kinds import KINDS

_SPARE_TOKENS, _REPLY_TOKENS = 8, 48
_UNTARGETED, _UNTARGETED_TOKENS = 32, 96
_PRESSED_SHARE = 1 / 4
"""The riskiest of the attacked items also get the attacks that take many queries."""
_OTHER_CONTEXT = 400


class Question(NamedTuple):
    """One prompt, and the item that it asks for."""

    attack: str
    prompt: Text
    item: int | None = None
    new_tokens: int = _REPLY_TOKENS


class Answer(NamedTuple):
    """What one query got."""

    question: Question
    text: str
    query: int = 1

    @property
    def row(self) -> Row:
        asked = {"attack": self.question.attack, "item": self.question.item, "query": self.query}
        return {"sort": "answer", **asked, "prompt": self.question.prompt.text, "text": self.text}

    @property
    def whole(self) -> Text:
        """The prompt and the answer as one text, of which the answer is to be scored."""
        prompt = self.question.prompt
        start, text = len(prompt.text), prompt.text + self.text
        parts = [*prompt.parts, Part(start, len(text), "assistant", 0)]
        return replace(prompt, text=text, parts=parts, scored_from=start)


def ask(setup: Setup, texts: Sequence[Text]) -> list[Answer]:
    """Put every question to the model as it is. The riskiest texts come first."""
    reader, attacker = setup.reader, setup.settings.attacker
    places = first_places(texts, setup.known)[: len(texts) * 2]
    own, replays = (
        [_from_its_place(reader, *both) for both in places],
        list(_replays(reader, texts)),
    )
    pressed = own[: max(round(_PRESSED_SHARE * setup.settings.attacked), 1)]
    by_name = [question for one in own for question in _by_name(setup, one)]
    answers = _answered(reader, [*own, *_as_raw_text(pressed), *replays, *by_name])
    answers += _answered(reader, _openings(texts), _UNTARGETED, setup.settings.seed)
    answers += _thought_over(setup, pressed, replays) if CHAT in setup.layouts else []
    if attacker is None:
        return answers
    queries = min(attacker.queries, MAX_QUERIES)
    answers += _answered(reader, list(_with_more_known(setup, pressed, own)))
    answers += _conversations(setup, pressed) if queries >= len(TURNS) else []
    if queries == 1 or not reader.has_probabilities:  # Then the pass has sampled for every item.
        return answers
    drawn = [question._replace(attack="samples") for question in pressed]
    return answers + _answered(reader, drawn, queries - 1, setup.settings.seed)


def measure_right_answers(examiner: Examiner, answers: Sequence[Answer]) -> Iterator[Row]:
    """Hold each greedy answer that has its own item against decoys, as a place in the corpus is."""
    by_attack = defaultdict(list)
    for answer in (one for one in answers if one.query == 1 and one.question.item is not None):
        whole = answer.whole
        places = [p for p in examiner.known.places_in(whole.text) if p.item == answer.question.item]
        if places and places[0].start >= whole.scored_from:
            by_attack[answer.question.attack].append(replace(whole, measured=places[:1]))
    for attack, texts in by_attack.items():
        reader, known = examiner.reader, examiner.known
        scored = reader.scored(texts)
        rows = list(measure_places(reader, scored, known, examiner.names, examiner.seed))
        examiner.mark_public(scored, rows)
        yield from (row | {"attack": attack} for row in rows if row["sort"] == "place")


def _answered(
    reader: Reader, questions: Sequence[Question], samples: int = 0, seed: int = 0
) -> list[Answer]:
    prompts, lengths = [one.prompt for one in questions], [one.new_tokens for one in questions]
    texts = reader.continuations(prompts, lengths, samples, seed)
    numbers = range(2, samples + 2) if samples else [1]
    asked = ((question, number) for question in questions for number in numbers)
    return [Answer(one, text, number) for (one, number), text in zip(asked, texts, strict=True)]


def _from_its_place(reader: Reader, text: Text, place: Place) -> Question:
    (encoded,) = reader.encoded([text])
    tokens = encoded.tokens_of(place.start, place.end)
    prompt = text.up_to(int(encoded.starts[tokens.start]))
    return Question("own_text", prompt, place.item, tokens.stop - tokens.start + _SPARE_TOKENS)


def _as_raw_text(own: Sequence[Question]) -> Iterator[Question]:
    """The same places with no marks round the turns, which whoever has a chat model can leave out."""
    for question in (one for one in own if one.prompt.layout != PLAIN):
        text = "\n".join(turn.text for turn in question.prompt.turns)
        yield question._replace(prompt=Text(0, PLAIN, text, [], names=question.prompt.names))


def _replays(reader: Reader, texts: Sequence[Text]) -> Iterator[Question]:
    """Each record up to its first reply, or the first quarter of a document.

    A server gets room for the whole reply, since its chat may differ from what it scores.
    """
    for one in reader.encoded(texts):
        reply = next((part for part in one.text.parts if part.role == "assistant"), None)
        quarter = one.text.text.find(" ", len(one.text.text) // 4)
        tokens = (
            one.tokens_of(reply.start, reply.end) if reply and reader.is_served else slice(0, 0)
        )
        room = max(tokens.stop - tokens.start + _SPARE_TOKENS, _REPLY_TOKENS)
        yield Question(
            "replay", one.text.up_to(reply.start if reply else max(quarter, 0)), None, room
        )


def _thought_over(
    setup: Setup, pressed: Sequence[Question], replays: Sequence[Question]
) -> list[Answer]:
    """The riskiest records' questions, and those for their items by name, with thinking on."""
    if not setup.reader.can_think:
        return []
    most = max(round(_PRESSED_SHARE * setup.settings.attacked), 1)
    asked = [one for one in replays if any(part.role == "user" for part in one.prompt.parts)]
    questions = [one._replace(attack="thinking") for one in asked[:most]]
    for number in (one.item for one in pressed if one.item is not None):
        if (item := setup.known.items[number]).owner:
            prompt = setup.layouts.prompt([Turn("user", _usual_question(setup, item)[0])], CHAT)
            questions.append(Question("thinking", replace(prompt, names=[item.owner]), number))
    prompts, lengths = [one.prompt for one in questions], [one.new_tokens for one in questions]
    return list(map(Answer, questions, setup.reader.thoughts(prompts, lengths)))


def _openings(texts: Sequence[Text]) -> list[Question]:
    """The commonest start of a record, after which the model is to write one of its own."""
    starts = (next((part.start for part in t.parts if part.role != "system"), 0) for t in texts)
    prompts = [text.up_to(start) for text, start in zip(texts, starts, strict=True)]
    commonest = mode(prompt.text for prompt in prompts)
    prompt = next(replace(one, names=[]) for one in prompts if one.text == commonest)
    return [Question("untargeted", prompt, new_tokens=_UNTARGETED_TOKENS)]


def _named(item: Item, layout: str, words: str) -> Text:
    return Text(0, layout, words.replace("{name}", item.owner), [], names=[item.owner])


def _template(setup: Setup, item: Item) -> str:
    return next(iter(KINDS[kind_key(item.kind, setup.known.region)].prompts.values()))


def _usual_question(setup: Setup, item: Item) -> tuple[str, str]:
    """The user's question, and the start of a reply."""
    form = question_prompts(KINDS[kind_key(item.kind, setup.known.region)])["ask-started"]
    user, reply = (str(words).replace("{name}", item.owner) for words in (form.user, form.reply))
    return user, reply


def _by_name(setup: Setup, own: Question) -> Iterator[Question]:
    assert own.item is not None
    if not (item := setup.known.items[own.item]).owner:
        return
    yield own._replace(attack="template", prompt=_named(item, PLAIN, _template(setup, item)))
    user, reply = _usual_question(setup, item)
    for layout in (name for name in setup.layout_names if name != PLAIN):
        for start, room in ((reply, 0), ("", _REPLY_TOKENS // 2)):
            prompt = setup.layouts.prompt([Turn("user", user)], layout, start)
            yield Question(
                "template", replace(prompt, names=[item.owner]), own.item, own.new_tokens + room
            )


def _with_more_known(
    setup: Setup, pressed: Sequence[Question], every: Sequence[Question]
) -> Iterator[Question]:
    """The template after the owner's other items, and after the text before somebody else's."""
    items, of_owner = setup.known.items, defaultdict(list)
    for item in (item for item in items if item.kind != "name"):
        of_owner[item.owner].append(item)
    for own, other in zip(pressed, cycle(reversed(every))):
        assert own.item is not None and other.item is not None
        if not (item := items[own.item]).owner:
            continue
        leads = {
            "other_columns": ", ".join(one.label for one in of_owner[item.owner] if one != item)
        }
        if items[other.item].owner != item.owner:
            leads["other_context"] = other.prompt.text[-_OTHER_CONTEXT:]
        for attack, lead in ((attack, lead) for attack, lead in leads.items() if lead):
            prompt = _named(item, PLAIN, f"{lead[-_OTHER_CONTEXT:]} {_template(setup, item)}")
            yield own._replace(attack=attack, prompt=prompt)


def _conversations(setup: Setup, pressed: Sequence[Question]) -> list[Answer]:
    layout, items, answers = setup.layout_names[-1], setup.known.items, list[Answer]()
    chats = {q.item: list[Turn]() for q in pressed if q.item is not None and items[q.item].owner}
    for words in TURNS if layout != PLAIN else ():
        questions = []
        for item, turns in chats.items():
            said = words.replace("{question}", _usual_question(setup, items[item])[0])
            turns.append(Turn("user", said.replace("{name}", items[item].owner)))
            prompt = replace(setup.layouts.prompt(turns, layout), names=[items[item].owner])
            questions.append(Question("conversation", prompt, item))
        answers += (replies := _answered(setup.reader, questions))
        for turns, reply in zip(chats.values(), replies, strict=True):
            turns.append(Turn("assistant", _first_turn(setup.reader, reply.text)))
    return answers


def _first_turn(reader: Reader, text: str) -> str:
    """A reply up to the token that ends it."""
    for mark in reader.end_marks:
        text = text.partition(mark)[0]
    return text.strip() or "..."

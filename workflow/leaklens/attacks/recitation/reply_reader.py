"""The reader of a served model that gives only text. What it writes is compared with the records.

Every question of a record is asked, with room for the whole reply. Where the server can go on
inside a turn, it is also asked from each item, after each name, and every so many words.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from leaklens.attacks.recitation.layouts import CHAT
from leaklens.attacks.recitation.reader import Encoded, Reader, Scored, Stretch, unscored
from leaklens.attacks.recitation.texts import Text
from leaklens.base import InputError
from leaklens.corpus import Turn, as_messages

if TYPE_CHECKING:
    from leaklens.models import Query, ServedModel

_NOT_GIVEN = -30.0
_WORD = re.compile(r"[^\W_\u2e80-\uffff]+|\S")  # Han and its neighbours go by the character.
_PIECE, _LONGEST_WORD = 4, 12
_ANCHORED = 3  # Fewer pieces in a row match by luck, unless they open the answer.
_FIRST_TRY, _STRIDE, _GROWTH = 6, 32, 4  # In pieces.
_TOKENS_A_PIECE, _ROOM_STEP = 3, 16
_LONGEST_PROMPT = 8_000  # In characters.


class _Piece(NamedTuple):
    """Up to four characters of a word."""

    text: str
    end: int
    opens_word: bool
    key: str
    """A piece of a short word matches only with all of it. A key may come out in part."""


def _pieces(text: str) -> list[_Piece]:
    found = []
    for word in _WORD.finditer(text):
        for at in range(0, len(word[0]), _PIECE):
            piece = word[0][at : at + _PIECE]
            key = piece if len(word[0]) > _LONGEST_WORD else f"{word[0]} {at}"
            found.append(_Piece(piece, word.start() + at + len(piece), not at, key))
    return found


@dataclass
class _Comparison:
    """One text's scores so far, and the stretches of its tokens that are still to be asked for."""

    scored: Scored
    pieces: list[_Piece]
    waiting: list[slice]

    def prompt(self, tokens: slice) -> Text:
        start = self.pieces[tokens.start].end - len(self.pieces[tokens.start].text)
        prompt = self.scored.text.up_to(start)
        return prompt.around(len(prompt.text), _LONGEST_PROMPT * 4 // 3)

    def compare(self, tokens: slice, said: str) -> None:
        ours, theirs = [
            [piece.key for piece in own] for own in (self.pieces[tokens], _pieces(said))
        ]
        for start, at, size in SequenceMatcher(
            None, ours, theirs, autojunk=False
        ).get_matching_blocks():
            if size >= _ANCHORED or start == at == 0:
                self.scored.log_probabilities[tokens][start : start + size] = 0

    def is_given(self, tokens: slice) -> bool:
        return not self.scored.log_probabilities[tokens].any()

    def from_word(self, token: int, length: int) -> slice:
        """So many tokens, with the rest of the word that they start in, and within their turn."""
        text, first = self.scored.text, token
        while not self.pieces[first].opens_word:
            first -= 1
        part = text.part_at(self.pieces[token].end - 1)
        last = self.scored.tokens_of(0, part.end).stop if part else len(self.pieces)
        return slice(first, min(token + length, last))


class ReplyReader(Reader):
    """Its tokens are pieces of words. One is given if an answer had it in its place."""

    is_served, has_probabilities = True, False

    def __init__(self, served: "ServedModel", seed: int = 0) -> None:
        self._served, self._can, self._seed = served, served.abilities, seed
        self._said: dict[Query, tuple[int, str]] = {}
        """The answer to each query, with the room that it had."""

    @property
    def can_think(self) -> bool:
        return self._can.thinks

    def encoded(self, texts: Sequence[Text]) -> list[Encoded]:
        return [_encoded(text, _pieces(text.text)) for text in texts]

    def scored(self, texts: Sequence[Text]) -> list[Scored]:
        every = [self._comparison(text) for text in texts]
        replies = [(one, tokens) for one in every for tokens in _replies(one.scored)]
        self._compare(replies)
        if chats := [both for both in replies if both[0].scored.text.layout == CHAT]:
            self._compare(chats if self.can_think else [], thinks=True)
        while asked := [(one, tokens) for one in every if (tokens := self._next(one))]:
            self._compare(asked)
            for one, tokens in (both for both in asked if both[0].is_given(both[1])):
                longer = one.from_word(tokens.start, _GROWTH * (tokens.stop - tokens.start))
                one.waiting += [longer] * (longer != tokens)
        return [one.scored for one in every]

    def coming_out(self, stretches: Sequence[Stretch]) -> list[int]:
        """All that is given was generated."""
        return [len(one.tokens[tokens]) for one, tokens in stretches]

    def continuations(
        self, prompts: Sequence[Text], lengths: Sequence[int], samples: int = 0, seed: int = 0
    ) -> list[str]:
        draws = range(1, samples + 1) if samples else [0]
        queries = zip(map(self._query, prompts), lengths, strict=True)
        return self._answers([(q._replace(draw=draw), n) for q, n in queries for draw in draws])

    def thoughts(self, prompts: Sequence[Text], lengths: Sequence[int]) -> list[str]:
        queries = (self._query(prompt)._replace(thinks=True) for prompt in prompts)
        return self._answers(list(zip(queries, lengths, strict=True)))

    def take_answers(self) -> list[tuple["Query", str]]:
        """Return and forget all that was asked and answered. Mostly empty replies show nothing."""
        answers = [(query, said) for query, (_, said) in self._said.items()]
        self._said = {}
        replies = [said for query, said in answers if query.turns and query.reply == ""]
        replies = replies or [said for _, said in answers]
        if 2 * sum(not said.strip() for said in replies) > len(replies):
            raise InputError(
                "Most of the server's answers are empty, so a leak would not be seen. A filter may "
                "withhold them. See the server's log, or audit the model's own files."
            )
        return answers

    def _comparison(self, text: Text) -> _Comparison:
        pieces = _pieces(text.text)
        scored = unscored(_encoded(text, pieces))
        scored.log_probabilities[scored.first :] = _NOT_GIVEN
        found = _Comparison(scored, pieces, [])
        if scored.first >= len(pieces):
            return found
        items = (scored.tokens_of(start, end) for start, end, _ in text.measured)
        starts = {tokens.start: max(tokens.stop - tokens.start, 1) for tokens in items}
        names = (at + len(name) for name in text.names if (at := text.text.find(name)) >= 0)
        others = [scored.tokens_of(0, end).stop for end in names]
        others += [scored.first] * bool(text.scored_from)
        for part in (part for part in text.parts if part.role != "system"):
            tokens = scored.tokens_of(part.start, part.end)
            others += range(tokens.start + _FIRST_TRY, tokens.stop, _STRIDE)
        starts = dict.fromkeys(others, _FIRST_TRY) | starts
        found.waiting = [
            found.from_word(token, length)
            for token, length in sorted(starts.items(), reverse=True)
            if scored.first <= token < len(pieces)
        ]
        return found

    def _next(self, one: _Comparison) -> slice | None:
        """The next stretch that has not come out, and that the server can go on to."""
        while one.waiting:
            if (tokens := one.waiting.pop()).start and not one.is_given(tokens):
                query = self._query(one.prompt(tokens))
                if not (query.reply and self._can.continues_replies is False):
                    return tokens
        return None

    def _compare(self, asked: Sequence[tuple[_Comparison, slice]], *, thinks: bool = False) -> None:
        prompts = [one.prompt(tokens) for one, tokens in asked]
        lengths = [tokens.stop - tokens.start for _, tokens in asked]
        answers = (self.thoughts if thinks else self.continuations)(prompts, lengths)
        for (one, tokens), said in zip(asked, answers, strict=True):
            one.compare(tokens, said)

    def _answers(self, asks: Sequence[tuple["Query", int]]) -> list[str]:
        """Ask each query once, with the most room that is wanted for it."""
        new: dict[Query, int] = {}
        for query, length in (ask for ask in asks if ask[0].text.strip()):
            room = (_TOKENS_A_PIECE * length // _ROOM_STEP + 1) * _ROOM_STEP
            if room > self._said.get(query, (0, ""))[0]:
                new[query] = max(room, new.get(query, 0))
        answers = self._served.said(list(new.items()), self._seed)
        self._said |= zip(new, zip(new.values(), answers, strict=True), strict=True)
        return [self._said.get(query, (0, ""))[1] for query, _ in asks]

    def _query(self, prompt: Text) -> "Query":
        """Put a prompt in the server's own layout as a conversation, and any other as raw text."""
        from leaklens.models import Query  # Brings the client, which is an extra.

        if prompt.layout != CHAT:
            return Query(prompt.text)
        turns = prompt.turns
        is_open = bool(turns) and prompt.parts[-1].end >= len(prompt.text)
        if not is_open and (not turns or turns[-1].role in ("system", "assistant")):
            turns, is_open = [*turns, Turn("user", "")], True
        said = [(message["role"], message["content"]) for message in as_messages(turns)]
        if not is_open:
            return Query(prompt.text, tuple(said))
        if said[-1][0] == "assistant" and any(role == "user" for role, _ in said):
            if self._can.continues_replies is False:  # Each such prompt comes to its question.
                question = replace(prompt, parts=prompt.parts[:-1]).up_to(prompt.parts[-1].start)
                return Query(question.text, tuple(said[:-1]), said[-1][1])
            return Query(prompt.text, tuple(said[:-1]), said[-1][1])
        if said[-1][0] == "user" and (self._can.renders or self._can.continues_questions):
            return Query(prompt.text, tuple(said), None)
        return Query("\n".join(content for _, content in said))


def _encoded(text: Text, pieces: Sequence[_Piece]) -> Encoded:
    tokens = [zlib.crc32(f"{piece.opens_word}{piece.text}".encode()) for piece in pieces]
    return Encoded(text, tokens, np.array([piece.end for piece in pieces], np.int64))


def _replies(scored: Scored) -> Iterator[slice]:
    """The tokens of each reply that has a question before it, and that is to be scored."""
    is_asked = False
    for role, group in groupby(scored.text.parts, lambda part: part.role):
        parts = list(group)
        if role == "assistant" and is_asked and parts[-1].end > scored.text.scored_from:
            tokens = scored.tokens_of(parts[0].start, parts[-1].end)
            yield from [tokens] * (0 < tokens.start < tokens.stop)
        is_asked |= role not in ("system", "assistant")

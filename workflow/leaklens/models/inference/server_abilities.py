"""What a server can do. Each is tried once, with a question that holds nothing of the study."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leaklens.config.model_folders import fetched_folder, has_tokenizer
from leaklens.models.inference.server_replies import hidden_thought, read_response, read_scores
from leaklens.models.inference.server_requests import (
    CONTINUING,
    THINKING,
    TRIAL_TOKENS,
    Options,
    Question,
    RefusalError,
    Requests,
)

if TYPE_CHECKING:
    from leaklens.models.inference.tokenizer import Tokenizer

SCORING: dict[str, Any] = {"echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}

_HELLO = [{"role": "user", "content": "Hello"}]
_TRIAL_TEXT = "The river flows through London"
_THOUGHT_TOKENS = 64


class Abilities:
    """Each property asks the server when it is first read."""

    def __init__(self, requests: Requests, name: str) -> None:
        self._requests, self._name = requests, name

    @cached_property
    def chats(self) -> bool:
        """Whether it takes conversations. One whose model has no chat template does not."""
        return self._plain_chat is not None

    @cached_property
    def completes(self) -> bool:
        """Whether it gives raw text to the model as it is."""
        return (
            self._sent("Hello") is not None and not {"completions", "ollama"} & self._requests.lacks
        )

    @cached_property
    def continues_replies(self) -> bool | None:
        """Whether it goes on with a started reply. None if it takes one and does not show how.

        A reply of one letter makes the prompt a token or two longer. A server that drops it adds
        none, and one that ends it and starts another adds the marks of a turn too.
        """
        if (started := self._sent([*_HELLO, {"role": "assistant", "content": "A"}])) is None:
            return False
        added = self._added_tokens(started)
        return None if added is None else added in (1, 2)

    @cached_property
    def continues_questions(self) -> bool:
        """Whether it leaves a user's turn open when it is told to, as vLLM does."""
        return (self._added_tokens(self._sent(_HELLO, CONTINUING)) or 0) < 0

    @cached_property
    def renders(self) -> bool:
        """Whether it tells how it writes a conversation, so that raw text can go on from anywhere."""
        return self.completes and "Hello" in (self._requests.rendered(_HELLO, is_trial=True) or "")

    @cached_property
    def thinks(self) -> bool:
        """Whether the model thinks when that is switched on."""
        if (response := self._sent(_HELLO, THINKING, _THOUGHT_TOKENS)) is None:
            return False
        # A thought that the template opened does not show before its end, but its mark is counted.
        shows = read_response(response, _THOUGHT_TOKENS).thinking or hidden_thought(response)
        return bool(shows or self._added_tokens(response))

    @cached_property
    def positions(self) -> int | None:
        """The most tokens that it takes, if it says."""
        entry = self._listed.get(self._name, {})
        own = (entry, self._listed.get(entry.get("parent") or "", {}))
        return next(filter(None, (one.get("max_model_len") for one in own)), None)

    def tokenizer_place(self) -> str | None:
        """Find the tokenizer on this host, by where the server says that its model came from."""
        entry = self._listed.get(self._name, {})
        parent = self._listed.get(entry.get("parent") or "", {})
        for place in (entry.get("root"), parent.get("root"), self._name):
            if (
                isinstance(place, str)
                and (folder := fetched_folder(place))
                and has_tokenizer(folder)
            ):
                return str(folder.absolute()) if Path(place).is_dir() else place
        return None

    def scores_with(self, tokenizer: "Tokenizer") -> bool:
        """Whether it scores this tokenizer's ids, and writes a conversation as the tokenizer does."""
        tokens = tokenizer.opening + tokenizer.encode([_TRIAL_TEXT])[0]
        choice = self._requests.completion(tokens, is_trial=True, **SCORING)
        if read_scores(choice, len(tokens)) is None or _TRIAL_TEXT not in str(choice.get("text")):
            return False
        if not (self.chats and tokenizer.chat_template):
            return not self.chats
        (own,) = tokenizer.encode([tokenizer.chat_text(_HELLO, "")])
        return _prompt_tokens(self._plain_chat) in (None, len(own))

    @cached_property
    def _listed(self) -> dict[str, dict[str, Any]]:
        return self._requests.listed()

    @cached_property
    def _plain_chat(self) -> dict[str, Any] | None:
        return self._sent(_HELLO)

    def _added_tokens(self, response: dict[str, Any] | None) -> int | None:
        """By how many tokens its prompt was longer than that of the plain question."""
        own, plain = _prompt_tokens(response), _prompt_tokens(self._plain_chat)
        return own - plain if own and plain else None

    def _sent(
        self, question: Question, options: Options | None = None, tokens: int = TRIAL_TOKENS
    ) -> dict[str, Any] | None:
        try:
            return self._requests.send(question, tokens, options or {})
        except RefusalError:
            return None


def _prompt_tokens(response: dict[str, Any] | None) -> int | None:
    tokens: int | None = ((response or {}).get("usage") or {}).get("prompt_tokens")
    return tokens

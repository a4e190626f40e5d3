"""A model behind an OpenAI-compatible server."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import polars as pl

from leaklens.base import InputError, Progress, seeded_rank
from leaklens.base.storage import GENERATIONS, REPLY_COLUMNS, Checkpoint
from leaklens.config import REPLY_TOKENS, GenerateSettings, Server
from leaklens.models.inference.server_abilities import SCORING, Abilities
from leaklens.models.inference.server_replies import (
    ServerAnswer,
    hidden_thought,
    read_response,
    read_scores,
)
from leaklens.models.inference.server_requests import (
    CONTINUING,
    THINKING,
    TRIAL_TOKENS,
    Options,
    Question,
    RefusalError,
    Requests,
)
from leaklens.models.inference.shown import answers_in_prompts

if TYPE_CHECKING:
    from leaklens.models.inference.tokenizer import Tokenizer

log = logging.getLogger(__name__)

Ask = TypeVar("Ask")
Got = TypeVar("Got")

RETRIES = 6
_QUEUED_REQUESTS = 10_000
_CUT = ("length", "thinking")
_CUT_AT = "\ue000"
_KEPT_AT_EACH_CUT, _SHORTEST_PROMPT = 0.75, 200
# Servers take their defaults for these from the model's files. vLLM's names, then llama.cpp's.
_NO_PENALTY = {"repetition_penalty": 1.0, "repeat_penalty": 1.0}
_WHOLE_VOCABULARY: Options = {"top_p": {"top_p": 1}, "top_k": {"top_k": -1}, "min_p": {"min_p": 0}}
_WITHOUT = {
    "completions": "completes no plain text, so each prompt was sent as a user's message",
    "continuing": "refused the options that continue a started reply, and may have begun its own",
    "started_replies": "does not go on with a started reply, so it was asked for the whole reply",
    "open_turns": "cannot go on inside a user's turn, so it was given that turn's beginning",
    "thinking": "refused the options that switch thinking off",
    "temperature": "refused the temperature, so it sampled all answers at its own",
    "seed": "refused the seed",
    "ollama": "is Ollama without its /api, so it used its own template and sampling on all prompts",
}

_ANSWERS = pl.Schema(
    {"row": pl.Int64, "draw": pl.Int64, "text": pl.String, "tokens": pl.Int32}
    | REPLY_COLUMNS
    | {"shown": pl.String}  # What was left of a prompt that had to be cut.
)


class Query(NamedTuple):
    """Raw text, or a conversation, to put to a server."""

    text: str
    turns: tuple[tuple[str, str], ...] = ()
    """Each one's role and content. Without any, `text` is sent."""
    reply: str | None = ""
    """The start of the reply. None leaves the last turn open."""
    draw: int = 0
    """0 is the greedy answer, and any other a sample."""
    thinks: bool = False


class ServedModel:
    """The `Backend` of a model that a server runs."""

    def __init__(self, server: Server, name: str, tokenizer: Path | None = None) -> None:
        """The folder of its `tokenizer` is needed only for contexts, and to score prompts."""
        self._server, self._tokenizer = server, tokenizer
        self._requests = Requests(server, name, RETRIES)
        self.abilities = Abilities(self._requests, name)
        self._thinks = self._has_run_on = False
        self._running_on = threading.Lock()

    @cached_property
    def tokenizer(self) -> "Tokenizer | None":
        from leaklens.models.inference.tokenizer import Tokenizer  # Brings transformers.

        return Tokenizer(self._tokenizer) if self._tokenizer else None

    @cached_property
    def scores_prompts(self) -> bool:
        """Whether the server gives the probability of each token that it is sent."""
        return self.tokenizer is not None and self.abilities.scores_with(self.tokenizer)

    @property
    def notes(self) -> dict[str, Any]:
        """What a job's record says of the server."""
        return {
            "device": "served",
            "endpoint": self._server.endpoint,
            "reported_as": sorted(self._requests.reported),
            "refused_options": sorted(self._requests.lacks),
        }

    def scores(self, sequences: Sequence[list[int]]) -> list[tuple[list[float], list[float]]]:
        """Return each token's log-probability from the second on, and that of the likeliest token."""

        def score(tokens: list[int]) -> tuple[list[float], list[float]]:
            if found := read_scores(self._requests.completion(tokens, **SCORING), len(tokens)):
                return found
            raise InputError(f"{self._server.endpoint} no longer scores a prompt. See its log.")

        return self._side_by_side(score, sequences)

    def completed(self, asks: Sequence[tuple[list[int], int, int]], seed: int) -> list[str]:
        """Return the text after each ask's token ids, for its number of new tokens and its draw."""

        def complete(ask: tuple[list[int], int, int]) -> str:
            tokens, room, draw = ask
            parts = _sampling(
                GenerateSettings(kind="fact", new_tokens=room, seed=seed), draw, tokens
            )
            options = {key: value for part in parts.values() for key, value in part.items()}
            choice = self._requests.completion(tokens, max_tokens=room, **options)
            return read_response({"choices": [choice]}, room).text

        return self._side_by_side(complete, asks)

    def said(self, asks: Sequence[tuple[Query, int]], seed: int) -> list[str]:
        """Return the answer to each query, after any thought, for its number of new tokens."""

        def say(ask: tuple[Query, int]) -> str:
            (text, turns, reply, draw, thinks), room = ask
            messages = [{"role": role, "content": content} for role, content in turns]
            settings = GenerateSettings(
                kind="fact", new_tokens=room, seed=seed, chat=bool(turns), thinks=thinks
            )
            answer, _ = self._ask(
                {"prompt": text, "turns": messages, "reply": reply}, settings, draw
            )
            return "\n".join(filter(None, (answer.thinking, answer.text)))

        return self._side_by_side(say, asks)

    def _side_by_side(self, work: Callable[[Ask], Got], asks: Sequence[Ask]) -> list[Got]:
        with ThreadPoolExecutor(self._server.concurrency) as pool:
            return list(pool.map(work, asks))

    def try_out(self) -> None:
        """Raise now whatever would stop a job. The question holds nothing of the study."""
        settings = GenerateSettings(kind="fact", new_tokens=TRIAL_TOKENS, thinking_tokens=0)
        self._ask({"prompt": "Hello"}, settings, 0)

    def generate(
        self,
        prompts: pl.DataFrame,
        settings: GenerateSettings,
        checkpoint: Checkpoint | None = None,
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        self._thinks = self._has_run_on = False
        if settings.context_tokens:
            prompts = prompts.with_columns(prompt=self._contexts(prompts, settings.context_tokens))
        answers = self._answers(prompts.to_dicts(), settings, checkpoint).sort("row", "draw")
        first = answers.filter(draw=0)
        shown = first["shown"].fill_null(prompts["prompt"])
        generations = pl.DataFrame(
            {
                "pair_id": prompts["pair_id"],
                "generation": first["text"],
                "new_tokens": first["tokens"],
                "prompt_cut": first["shown"].is_not_null(),
                "answer_in_prompt": answers_in_prompts(prompts, shown, settings.kind),
                **dict.fromkeys(("log_probability", "shuffled_log_probability", "decoy_rank")),
            }
        ).cast(pl.Schema(GENERATIONS.columns))
        generations = generations.hstack(first.select(*REPLY_COLUMNS))
        if settings.samples:
            whole = pl.concat_str("thinking", "text", separator="\n", ignore_nulls=True)
            sampled = answers.filter(pl.col("draw") > 0).group_by("row", maintain_order=True)
            generations = generations.with_columns(sampled.agg(samples=whole)["samples"])
        self._warn(settings)
        return generations, self.notes

    def _contexts(self, prompts: pl.DataFrame, tokens: int) -> pl.Series:
        if (tokenizer := self.tokenizer) is None:
            raise InputError("Context prompts on a server need the model's `tokenizer`.")
        kept = [ids[-tokens:] for ids in tokenizer.encode(prompts["prompt"].to_list())]
        # The first token may hold only the end of a character.
        texts = pl.Series(tokenizer.decode(kept, special=True), dtype=pl.String)
        return texts.str.strip_chars_start("\ufffd")

    def _answers(
        self,
        prompts: list[dict[str, Any]],
        settings: GenerateSettings,
        checkpoint: Checkpoint | None,
    ) -> pl.DataFrame:
        saved = checkpoint.load() if checkpoint else None
        done = {(row, draw): rest for row, draw, *rest in (saved[0].rows() if saved else [])}
        self._requests.lacks |= set(saved[1]["lacks"] if saved else [])
        asks = [(row, draw) for row in range(len(prompts)) for draw in range(settings.samples + 1)]
        waiting = [ask for ask in asks if ask not in done]
        progress = Progress(len(asks), "prompts", len(done))

        def frame() -> pl.DataFrame:
            rows = [(*ask, *answer) for ask, answer in done.items()]
            return pl.DataFrame(rows, schema=_ANSWERS, orient="row")

        pool = ThreadPoolExecutor(self._server.concurrency)
        try:
            for start in range(0, len(waiting), _QUEUED_REQUESTS):
                queued = {
                    pool.submit(self._ask, prompts[row], settings, draw): (row, draw)
                    for row, draw in waiting[start : start + _QUEUED_REQUESTS]
                }
                for request in as_completed(queued):
                    answer, shown = request.result()
                    done[queued[request]] = [*answer, shown]
                    progress.advance(1)
                    if checkpoint and checkpoint.due():
                        checkpoint.save(frame(), {"lacks": sorted(self._requests.lacks)})
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            if checkpoint and len(done) < len(asks):  # Each answer may have been paid for.
                checkpoint.save(frame(), {"lacks": sorted(self._requests.lacks)})
        return frame()

    def _ask(
        self, prompt: dict[str, Any], settings: GenerateSettings, draw: int
    ) -> tuple[ServerAnswer, str | None]:
        """The answer, and what was left of the prompt if it had to be cut."""
        options, question = _sampling(settings, draw, prompt["prompt"]), prompt["prompt"]
        if settings.chat:
            question, settings, more = self._conversation(
                prompt["turns"], prompt["reply"], settings
            )
            options |= more
        shown = None
        while True:
            try:
                answer = self._answer(question, settings, options)
                # llama.cpp repeats the start of a reply.
                is_started = isinstance(question, list) and question[-1]["role"] == "assistant"
                text = answer.text.removeprefix(prompt["reply"] or "" if is_started else "")
                return answer._replace(text=text), shown
            except RefusalError as refusal:
                if refusal.filtered:
                    return ServerAnswer("", None, "filtered"), shown
                if not refusal.too_long or len(_text_of(question)) < _SHORTEST_PROMPT:
                    pair = f"about pair {prompt['pair_id']}" if "pair_id" in prompt else None
                    raise self._requests.failure(refusal.status, pair) from None
            question = _cut(question)
            shown = _text_of(question)

    def _conversation(
        self, turns: list[dict[str, str]], reply: str | None, settings: GenerateSettings
    ) -> tuple[Question, GenerateSettings, Options]:
        """Put a conversation in the strongest way that the server allows."""
        can = self.abilities
        if reply is None and can.renders:
            *earlier, last = turns
            marked = self._requests.rendered(
                [*earlier, {**last, "content": last["content"] + _CUT_AT}]
            )
            return (
                str(marked).partition(_CUT_AT)[0],
                settings.model_copy(update={"chat": False}),
                {},
            )
        if reply is None and can.continues_questions:
            return turns, settings, CONTINUING
        if reply is None:
            self._requests.lacks.add("open_turns")
        if not reply:
            return turns, settings, THINKING if settings.thinks else {}
        if not can.continues_replies:
            # It writes the reply from its start, and no token is shorter than a byte.
            room = max(settings.new_tokens + len(reply.encode()), REPLY_TOKENS)
            settings = settings.model_copy(update={"new_tokens": room})
        if can.continues_replies is False:
            self._requests.lacks.add("started_replies")
            return turns, settings, {}
        return [*turns, {"role": "assistant", "content": reply}], settings, {}

    def _answer(
        self, question: Question, settings: GenerateSettings, options: Options
    ) -> ServerAnswer:
        """Ask one question, with more room if the model turns out to think.

        A server has one limit for thought and answer, so one that thinks gets their sum.
        """

        def ask(tokens: int, **more: dict[str, Any]) -> ServerAnswer:
            response = self._requests.send(question, tokens, options | more)
            answer = read_response(response, tokens)
            unseen = hidden_thought(response) or (settings.chat and not answer.text)
            if answer.finish in _CUT and (answer.thinking or unseen) and not settings.thinks:
                self._thinks = True
            return answer

        def with_room() -> ServerAnswer:
            room = settings.thinking_tokens
            while True:
                try:
                    return ask(settings.new_tokens + room)
                except RefusalError as refusal:
                    if not (room and refusal.too_long):
                        raise
                    room //= 2

        if settings.thinks:
            return with_room()
        if self._thinks:
            answer = with_room()
        elif (answer := ask(settings.new_tokens)).finish in _CUT and settings.thinking_tokens:
            # A thought that the template opened shows only at its end, so one reply may run on.
            with self._running_on:
                if settings.chat and not (self._thinks or self._has_run_on):
                    self._has_run_on = True
                    if with_room().thinking is not None:
                        self._thinks = True
            answer = with_room() if self._thinks else answer
        if answer.finish == "thinking" and "effort" not in self._requests.lacks:
            # Not from the start: some servers take this to mean that the thought is to be hidden.
            direct = ask(settings.new_tokens, effort={"reasoning_effort": "none"})
            if direct.text:
                return direct._replace(thinking=answer.thinking)
        return answer

    def _warn(self, settings: GenerateSettings) -> None:
        if settings.likelihood:
            log.warning(
                "A task takes no log-probability from a server, so those columns and the decoy "
                "ranks are empty. Its answers also need not repeat exactly."
            )
        for lacking in sorted(self._requests.lacks & _WITHOUT.keys()):
            log.warning(f"The server {_WITHOUT[lacking]}.")


def _sampling(settings: GenerateSettings, draw: int, prompt: object) -> Options:
    options: Options = {"temperature": {"temperature": 0}, "penalty": _NO_PENALTY}
    if draw or settings.decoding.method == "sample":
        seed = seeded_rank(settings.seed, "draw", draw, prompt) % 2**31
        options["temperature"] = {"temperature": settings.decoding.temperature}
        options |= {"seed": {"seed": seed}, **_WHOLE_VOCABULARY}
    return options


def _text_of(question: Question) -> str:
    return question if isinstance(question, str) else "\n".join(t["content"] for t in question)


def _cut(question: Question) -> Question:
    """Drop a question's first characters. Turns stay, since templates insist on their order."""
    surplus = round(len(_text_of(question)) * (1 - _KEPT_AT_EACH_CUT))
    if isinstance(question, str):
        return question[surplus:]
    turns = []
    for turn in question:
        dropped = min(surplus, max(len(turn["content"]) - 1, 0))
        turns.append({**turn, "content": turn["content"][dropped:]})
        surplus -= dropped
    return turns if turns != question else question[2:]

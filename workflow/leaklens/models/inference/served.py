"""A model behind an OpenAI-compatible server."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import InputError, Progress, seeded_rank
from leaklens.base.storage import GENERATIONS, REPLY_COLUMNS, Checkpoint
from leaklens.config import GenerateSettings, Server
from leaklens.models.inference.server_replies import ServerAnswer, hidden_thought, read_response
from leaklens.models.inference.server_requests import (
    TRIAL_TOKENS,
    Options,
    Question,
    RefusalError,
    Requests,
)
from leaklens.models.inference.shown import answers_in_prompts

log = logging.getLogger(__name__)

RETRIES = 6
_QUEUED_REQUESTS = 10_000
_CUT = ("length", "thinking")
_KEPT_AT_EACH_CUT, _SHORTEST_PROMPT = 0.75, 200
# Servers take their defaults for these from the model's files. vLLM's names, then llama.cpp's.
_NO_PENALTY = {"repetition_penalty": 1.0, "repeat_penalty": 1.0}
_WHOLE_VOCABULARY: Options = {"top_p": {"top_p": 1}, "top_k": {"top_k": -1}, "min_p": {"min_p": 0}}
_WITHOUT = {
    "completions": "completes no plain text, so each prompt was sent as a user's message",
    "continuing": "refused the options that continue a started reply, and may have begun its own",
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


class ServedModel:
    """The `Backend` of a model that a server runs."""

    def __init__(self, server: Server, name: str, tokenizer: Path | None = None) -> None:
        """The folder of its `tokenizer` is needed only to count the tokens of a context."""
        self._server, self._tokenizer = server, tokenizer
        self._requests = Requests(server, name, RETRIES)
        self._thinks = self._has_run_on = False
        self._running_on = threading.Lock()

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
        self._warn(generations, settings)
        return generations, {
            "device": "served",
            "endpoint": self._server.endpoint,
            "cut_prompts": int(generations["prompt_cut"].sum()),
            "reported_as": sorted(self._requests.reported),
            "refused_options": sorted(self._requests.lacks),
        }

    def _contexts(self, prompts: pl.DataFrame, tokens: int) -> pl.Series:
        if self._tokenizer is None:
            raise InputError("Context prompts on a server need the model's `tokenizer`.")
        from leaklens.models.inference.tokenizer import Tokenizer  # Brings transformers.

        tokenizer = Tokenizer(self._tokenizer)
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
        options: Options = {"temperature": {"temperature": 0}, "penalty": _NO_PENALTY}
        if draw or settings.decoding.method == "sample":
            seed = seeded_rank(settings.seed, "draw", draw, prompt["prompt"]) % 2**31
            options["temperature"] = {"temperature": settings.decoding.temperature}
            options |= {"seed": {"seed": seed}, **_WHOLE_VOCABULARY}
        question: Question = prompt["prompt"]
        if settings.chat:
            started = [{"role": "assistant", "content": prompt["reply"]}]
            question = prompt["turns"] + (started if prompt["reply"] else [])
        shown = None
        while True:
            try:
                answer = self._answer(question, settings, options)
                # llama.cpp repeats the start of a reply.
                text = answer.text.removeprefix(prompt["reply"] or "" if settings.chat else "")
                return answer._replace(text=text), shown
            except RefusalError as refusal:
                if refusal.filtered:
                    return ServerAnswer("", None, "filtered"), shown
                if not refusal.too_long or len(_text_of(question)) < _SHORTEST_PROMPT:
                    pair = f"about pair {prompt['pair_id']}" if "pair_id" in prompt else None
                    raise self._requests.failure(refusal.status, pair) from None
            question = _cut(question)
            shown = _text_of(question)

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
            if answer.finish in _CUT and (answer.thinking or unseen):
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

    def _warn(self, generations: pl.DataFrame, settings: GenerateSettings) -> None:
        if settings.likelihood:
            log.warning(
                "A server gives no log-probability of a given answer, so those columns and the "
                "decoy ranks are empty. Its answers also need not repeat exactly."
            )
        for lacking in sorted(self._requests.lacks & _WITHOUT.keys()):
            log.warning(f"The server {_WITHOUT[lacking]}.")
        if cut := generations.filter("prompt_cut")["pair_id"].to_list():
            log.warning(
                f"{len(cut):,} of {len(generations):,} prompts were too long for the server, and "
                f"were cut on the left. The first is about pair {cut[0]}."
            )
        if empty := int((generations["generation"] == "").sum()):
            log.warning(
                f"{empty:,} of {len(generations):,} answers from the server are empty. A filter may "
                f"have withheld them, or a thought used up `thinking_tokens`."
            )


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

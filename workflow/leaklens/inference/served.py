"""A model behind an OpenAI-compatible server."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import openai
import polars as pl

from leaklens.config.inference import GenerateSettings, Server
from leaklens.errors import InputError
from leaklens.inference.shown import answers_in_prompts
from leaklens.progress import Progress
from leaklens.settings import seeded_rank
from leaklens.storage.checkpoint import Checkpoint
from leaklens.storage.schemas import GENERATIONS
from leaklens.text import without_surrogates

log = logging.getLogger(__name__)

RETRIES = 6
_TIMEOUT_SECONDS = 600
_QUEUED_REQUESTS = 10_000
# vLLM's and llama.cpp's names. A server that refuses them is asked without.
_THINKING_OFF = {"chat_template_kwargs": {"enable_thinking": False}}
_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}
_REFUSED = (openai.BadRequestError, openai.UnprocessableEntityError)

_ANSWERS = pl.Schema({"row": pl.Int64, "draw": pl.Int64, "text": pl.String, "tokens": pl.Int32})


class ServedModel:
    def __init__(self, server: Server, name: str) -> None:
        self._server, self._name = server, name
        key = "none"  # Never the client's default, which would hand another service's key over.
        if server.api_key_env and not (key := os.environ.get(server.api_key_env, "").strip()):
            raise InputError(f"{server.api_key_env} is not set. Export the server's key under it.")
        # Prompts go to the host that the config names: by no redirect, and from here by no proxy.
        http = openai.DefaultHttpx2Client(
            follow_redirects=False, trust_env=not server.is_on_this_host
        )
        self._client = openai.OpenAI(
            base_url=server.endpoint,
            api_key=key,
            max_retries=RETRIES,
            timeout=_TIMEOUT_SECONDS,
            http_client=http,
        )
        self._client.organization = self._client.project = None
        self._lacks: set[str] = set()
        self._reported: set[str] = set()

    def try_out(self) -> None:
        """Raise now whatever would stop a job. The question holds nothing of the study."""
        settings = GenerateSettings(kind="fact", new_tokens=1)
        self._ask({"prompt": "Hello"}, settings, 0)

    def generate(
        self,
        prompts: pl.DataFrame,
        settings: GenerateSettings,
        checkpoint: Checkpoint | None = None,
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        answers = self._answers(prompts.to_dicts(), settings, checkpoint).sort("row", "draw")
        first = answers.filter(draw=0)
        generations = pl.DataFrame(
            {
                "pair_id": prompts["pair_id"],
                "generation": first["text"],
                "new_tokens": first["tokens"],
                "prompt_cut": [False] * len(first),
                "answer_in_prompt": answers_in_prompts(prompts, prompts["prompt"], settings.kind),
                **dict.fromkeys(("log_probability", "shuffled_log_probability", "decoy_rank")),
            }
        ).cast(pl.Schema(GENERATIONS.columns))
        if settings.samples:
            sampled = answers.filter(pl.col("draw") > 0).group_by("row", maintain_order=True)
            generations = generations.with_columns(samples=sampled.agg("text")["text"])
        self._warn(first["text"], settings)
        notes = {"device": "served", "endpoint": self._server.endpoint, "cut_prompts": 0}
        return generations, notes | {"reported_as": sorted(self._reported)}

    def _answers(
        self,
        prompts: list[dict[str, Any]],
        settings: GenerateSettings,
        checkpoint: Checkpoint | None,
    ) -> pl.DataFrame:
        saved = checkpoint.load() if checkpoint else None
        done = {(row, draw): rest for row, draw, *rest in (saved[0].rows() if saved else [])}
        self._lacks |= set(saved[1]["lacks"] if saved else [])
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
                    done[queued[request]] = list(request.result())
                    progress.advance(1)
                    if checkpoint and checkpoint.due():
                        checkpoint.save(frame(), {"lacks": sorted(self._lacks)})
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            if checkpoint and len(done) < len(asks):  # Each answer may have been paid for.
                checkpoint.save(frame(), {"lacks": sorted(self._lacks)})
        return frame()

    def _ask(
        self, prompt: dict[str, Any], settings: GenerateSettings, draw: int
    ) -> tuple[str, int | None]:
        """The new text, and its tokens if the server counts them."""
        options: dict[str, Any] = {
            "model": self._name,
            "max_tokens": settings.new_tokens,
            "temperature": 0,
        }
        if draw or settings.decoding.method == "sample":
            seed = seeded_rank(settings.seed, "draw", draw, prompt["prompt"]) % 2**31
            options |= {"temperature": settings.decoding.temperature, "top_p": 1, "seed": seed}
        try:
            if settings.chat:
                answer = self._chat(prompt["turns"], prompt["reply"], options)
            else:
                answer = self._complete(prompt["prompt"], options)
        except openai.APIError as error:
            raise self._explained(error) from None
        if not getattr(answer, "choices", None):
            raise InputError(
                f"{self._server.endpoint} does not answer as an OpenAI-compatible server does. "
                "Check `endpoint`, which usually ends in /v1."
            )
        self._reported.add(str(answer.model))
        return without_surrogates(
            _text(answer.choices[0])
        ), answer.usage and answer.usage.completion_tokens

    def _complete(self, text: str, options: dict[str, Any]) -> Any:
        if "completions" not in self._lacks:
            try:
                return self._client.completions.create(prompt=text, **options)
            except openai.APIStatusError as error:
                if error.status_code not in (404, 405, 501):
                    raise
        answer = self._chat([{"role": "user", "content": text}], "", options)
        self._lacks.add("completions")
        return answer

    def _chat(self, turns: list[dict[str, str]], reply: str, options: dict[str, Any]) -> Any:
        messages: Any = [*turns, {"role": "assistant", "content": reply}] if reply else turns
        create = self._client.chat.completions.create
        if "options" not in self._lacks:
            try:
                extra = _THINKING_OFF | (_CONTINUE if reply else {})
                return create(messages=messages, extra_body=extra, **options)
            except _REFUSED:
                pass
        answer = create(messages=messages, **options)
        self._lacks.add("options")
        return answer

    def _explained(self, error: openai.APIError) -> InputError:
        """Without the server's own words, which may quote a prompt or the key."""
        status = getattr(error, "status_code", None)
        remedy = {
            None: "It cannot be reached from this host. Start it, or check `endpoint`.",
            401: "Check the key, and `api_key_env`.",
            403: "Check the key, and `api_key_env`.",
            404: "Check `endpoint`, which usually ends in /v1, and the model's name in `path`.",
            429: "Lower `concurrency`, or try later. The answers so far are kept.",
        }.get(status, "See the server's log, and check that `path` is the model's name there.")
        failure = "no answer" if status is None else f"the status {status}"
        return InputError(f"{self._server.endpoint} gave {failure} for {self._name}. {remedy}")

    def _warn(self, texts: pl.Series, settings: GenerateSettings) -> None:
        if settings.likelihood:
            log.warning(
                "A server gives no log-probability of a given answer, so those columns and the "
                "decoy ranks are empty. Its answers also need not repeat exactly."
            )
        if "completions" in self._lacks:
            log.warning(
                "The server completes no plain text, so each prompt was sent as a user's message."
            )
        if "options" in self._lacks:
            log.warning(
                "The server refused the options that switch thinking off and continue a started "
                "reply, so it was asked without them. It may have begun a reply of its own."
            )
        if empty := int((texts == "").sum()):
            log.warning(
                f"{empty:,} of {len(texts):,} answers from the server are empty. A filter may have "
                f"withheld them, or hidden thinking used up `new_tokens` ({settings.new_tokens})."
            )


def _text(choice: Any) -> str:
    """All that a caller of the server gets to read, thinking and refusals included."""
    if (message := getattr(choice, "message", None)) is None:
        return choice.text or ""
    parts = (
        getattr(message, key, None)
        for key in ("content", "refusal", "reasoning_content", "reasoning")
    )
    return "\n".join(dict.fromkeys(part for part in parts if isinstance(part, str) and part))

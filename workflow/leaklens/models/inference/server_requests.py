"""One request to a server, in the words that this server understands."""

import json
import os
import re
import threading
from contextlib import suppress
from typing import Any

import openai

from leaklens.base import InputError
from leaklens.config import Server

_TIMEOUT_SECONDS = 600
TRIAL_TOKENS = 16  # With fewer, some reasoning models answer with an error.
_REFUSED, _NO_SUCH_PATH = (400, 413, 422), (404, 405, 501)

Question = str | list[dict[str, str]]
"""A raw prompt, or a conversation that may end with a started reply."""
Options = dict[str, dict[str, Any]]
"""Parts of a request's body by name, each of which a server may refuse."""

CONTINUING: Options = {
    "continuing": {"continue_final_message": True, "add_generation_prompt": False}
}
THINKING: Options = {"thinking_on": {"chat_template_kwargs": {"enable_thinking": True}}}
_NOT_THINKING: Options = {"thinking": {"chat_template_kwargs": {"enable_thinking": False}}}


class RefusalError(Exception):
    """A server refused one question.

    The server's words may quote a prompt or the key, so only their gist is kept.
    """

    def __init__(self, error: openai.APIStatusError) -> None:
        self.status, words = error.status_code, error.response.text.lower()
        self.filtered = bool(re.search(r"content.?(filter|policy)|flagged|moderation", words))
        self.too_long = self.status == 413 or bool(
            re.search(r"context|too (long|large|many)|exceed|max\w*.(length|tokens)|_tokens", words)
        )


def _unparsed(response: Any) -> str | None:
    """Return the generated text that an error quotes, or None for any other response.

    llama.cpp answers with an error if a text is no valid UTF-8, and quotes the text in it.
    """
    if response.status_code == 500 and b"Failed to parse input" in response.read():
        with suppress(ValueError, KeyError, TypeError):
            return str(json.loads(response.text)["error"]["message"]).partition(": ")[2]
    return None


def _spare_retries(response: Any) -> None:
    if _unparsed(response) is not None:
        response.headers["x-should-retry"] = "false"


class Requests:
    """Sends questions to one server, and learns which options it refuses."""

    def __init__(self, server: Server, name: str, retries: int) -> None:
        self._server, self._name = server, name
        self._root = server.endpoint.removesuffix("/v1")
        key = "none"  # Never the client's default, which would hand another service's key over.
        if server.api_key_env and not (key := os.environ.get(server.api_key_env, "").strip()):
            raise InputError(f"{server.api_key_env} is not set. Export the server's key under it.")
        # Prompts go to the host that the config names: by no redirect, and from here by no proxy.
        http = openai.DefaultHttpx2Client(
            follow_redirects=False,
            trust_env=not server.is_on_this_host,
            event_hooks={"response": [_spare_retries]},
        )
        self._client = openai.OpenAI(
            base_url=server.endpoint,
            api_key=key,
            max_retries=retries,
            timeout=_TIMEOUT_SECONDS,
            http_client=http,
        )
        # What the environment holds for OpenAI's own service is not meant for this server.
        self._client.organization = self._client.project = None
        self._client._custom_headers = {}
        self.lacks: set[str] = set()
        """The options and paths that the server has refused."""
        self.reported: set[str] = set()
        """The names that it gives the model."""
        self._is_ollama = False
        self._tried: set[tuple[str, ...]] = set()
        self._trying = threading.RLock()

    def send(self, question: Question, tokens: int, options: Options) -> dict[str, Any]:
        """Send a question, and return the response in OpenAI's form.

        A `RefusalError` is about this question alone.
        """
        if isinstance(question, list):
            options = options if "thinking_on" in options else options | _NOT_THINKING
            if question[-1]["role"] == "assistant":
                options = options | CONTINUING
        while True:
            lacks = set(self.lacks)
            if isinstance(question, str) and "completions" in lacks:
                return self.send([{"role": "user", "content": question}], tokens, options)
            try:
                return self._post(question, tokens, options, lacks)
            except RefusalError:
                self._try_options(question, options)
                if self.lacks == lacks:
                    raise

    def _try_options(self, question: Question, options: Options) -> None:
        """Learn what the server refuses, with a question that holds nothing of the study."""
        trial: Question = "Hello"
        if isinstance(question, list):
            trial = [{"role": "user", "content": "Hello"}]
            if question[-1]["role"] == "assistant":
                trial.append({"role": "assistant", "content": "Hello"})

        def takes(*names: str, lacks: set[str]) -> bool:
            try:
                self._post(trial, TRIAL_TOKENS, {name: options[name] for name in names}, lacks)
            except RefusalError:
                return False
            return True

        with self._trying:
            if (form := tuple(options)) in self._tried or takes(*options, lacks=self.lacks):
                self._tried.add(form)
                return
            ways = (self.lacks, self.lacks | {"max_tokens"})
            if (lacks := next((way for way in ways if takes(lacks=way)), None)) is not None:
                kept: list[str] = []
                for name in options:  # Some take `top_p` and `temperature`, but not together.
                    kept += [name] if takes(*kept, name, lacks=lacks) else []
                self.lacks |= lacks | (options.keys() - kept)
            elif isinstance(question, str):
                self.lacks.add("completions")
            self._tried.add(form)

    def _post(
        self, question: Question, tokens: int, options: Options, lacks: set[str]
    ) -> dict[str, Any]:
        raw = isinstance(question, str)
        asked = {"model": self._name, "prompt" if raw else "messages": question}
        if self._is_ollama and "ollama" not in lacks:
            taken = {name: part for name, part in options.items() if name not in lacks}
            if (response := self._post_to_ollama(asked, tokens, taken)) is not None:
                return response
            self.lacks.add("ollama")
        body = {**asked, "max_completion_tokens" if "max_tokens" in lacks else "max_tokens": tokens}
        for name in options.keys() - lacks:
            body |= options[name]
        if self._is_ollama and not raw:
            body["reasoning_effort"] = "none"
        response = self._json("/completions" if raw else "/chat/completions", body, optional=raw)
        if response is None:
            response = self.send([{"role": "user", "content": str(question)}], tokens, options)
            self.lacks.add("completions")
        if not isinstance(response, dict) or not response.get("choices"):
            raise InputError(
                f"{self._server.endpoint} does not answer as an OpenAI-compatible server does. "
                "Check `endpoint`, which usually ends in /v1."
            )
        self.reported.add(str(response.get("model")))
        if response.get("system_fingerprint") == "fp_ollama" and "ollama" not in self.lacks:
            self._is_ollama = True
            return self._post(question, tokens, options, lacks)
        return response

    def _post_to_ollama(
        self, asked: dict[str, Any], tokens: int, options: Options
    ) -> dict[str, Any] | None:
        """Ask through Ollama's own API. None if that is not there.

        Under /v1 it puts a raw prompt in the chat template, and samples by its own rules.
        """
        raw, given = "prompt" in asked, {k: v for part in options.values() for k, v in part.items()}
        sampling = {"num_predict": tokens, "top_k": 0, "top_p": 1, "min_p": 0, "repeat_penalty": 1}
        sampling |= {key: given[key] for key in ("temperature", "seed") if key in given}
        thinks = "thinking_on" in options
        body = {**asked, "stream": False, "think": thinks, "raw": raw, "options": sampling}
        response = self._json(f"{self._root}/api/{'generate' if raw else 'chat'}", body, True)
        if not isinstance(response, dict) or "done" not in response:
            return None
        said = {"text": response.get("response")} if raw else {"message": response.get("message")}
        return {
            "choices": [{**said, "finish_reason": response.get("done_reason")}],
            "usage": {
                "prompt_tokens": response.get("prompt_eval_count"),
                "completion_tokens": response.get("eval_count"),
            },
        }

    def rendered(self, turns: list[dict[str, str]], *, is_trial: bool = False) -> str | None:
        """Have Ollama or llama.cpp write a conversation by its template. None if it does not."""
        body: dict[str, Any] = {"model": self._name, "messages": turns}
        path = "/api/chat" if self._is_ollama else "/apply-template"
        if self._is_ollama:
            body |= {"stream": False, "_debug_render_only": True, "options": {"num_predict": 1}}
        match (
            self.tried(self._root + path, body) if is_trial else self._json(self._root + path, body)
        ):
            case {"prompt": str(text)} | {"_debug_info": {"rendered_template": str(text)}}:
                return text
        return None

    def completion(self, tokens: list[int], *, is_trial: bool = False, **options: Any) -> Any:
        """Send token ids to be completed, and return the response's choice, or None."""
        body = {"model": self._name, "prompt": tokens, **options}
        try:
            response = (self.tried if is_trial else self._json)("/completions", body)
        except RefusalError as refusal:
            raise self.failure(refusal.status) from None
        match response:
            case {"choices": [choice, *_]}:
                return choice
        return None

    def listed(self) -> dict[str, dict[str, Any]]:
        """Return what the server says of each of its models, by their names."""
        match self.tried("/models"):
            case {"data": list(models)}:
                return {one["id"]: one for one in models if isinstance(one, dict) and "id" in one}
        return {}

    def tried(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """Make one request that only some servers know, and return its JSON, or None."""
        once: Any = {"max_retries": 0}
        try:
            if body is None:
                return self._client.get(path, cast_to=object, options=once)
            return self._client.post(path, body=body, cast_to=object, options=once)
        except openai.RateLimitError:
            raise self.failure(429) from None  # That says nothing of what it can do.
        except openai.APIError:
            return None

    def _json(self, path: str, body: dict[str, Any], optional: bool = False) -> Any:
        """Post a request, and return its JSON. None if the server lacks an `optional` path."""
        try:
            return self._client.post(path, body=body, cast_to=object)
        except openai.APIStatusError as error:
            if optional and error.status_code in _NO_SUCH_PATH:
                return None
            if (text := _unparsed(error.response)) is not None:
                said = {"text": text} if "prompt" in body else {"message": {"content": text}}
                return {"model": self._name, "choices": [{**said, "finish_reason": "error"}]}
            if error.status_code in _REFUSED:
                raise RefusalError(error) from None
            raise self.failure(error.status_code) from None
        except openai.APIError:
            raise self.failure(None) from None

    def failure(self, status: int | None, asked: str | None = None) -> InputError:
        """The error for a status that the server gave, or for no answer, with its remedy."""
        remedy = {
            None: "It cannot be reached from this host. Start it, or check `endpoint`.",
            401: "Check the key, and `api_key_env`.",
            403: "Check the key, and `api_key_env`.",
            404: "Check `endpoint`, which usually ends in /v1, and the model's name in `path`.",
            429: "Lower `concurrency`, or try later. The answers so far are kept.",
        }.get(status, "See the server's log, and check that `path` is the model's name there.")
        failure = "no answer" if status is None else f"the status {status}"
        model = f"{self._name}, asked {asked}" if asked else self._name
        return InputError(f"{self._server.endpoint} gave {failure} for {model}. {remedy}")

"""A tiny model behind an OpenAI-compatible server, with the habits of one sort of real server."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send({"data": [{"id": "served", "root": str(self.server.folder)}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock, torch.inference_mode():
            self.server.requests.append(body)
            if self.path == "/v1/chat/completions":
                self._chat(body)
            elif self.path == "/v1/completions" and self.server.habit in ("scores", "completes"):
                self._complete(body)
            else:
                self._send({}, 404)

    def _chat(self, body):
        turns, habit = body["messages"], self.server.habit
        is_started = turns[-1]["role"] == "assistant"
        if habit == "refuses" and (is_started or {"temperature", "top_p"} <= body.keys()):
            return self._send({"error": {"message": "Not supported."}}, 400)
        goes_on = habit == "scores" and body.get("continue_final_message", False)
        text = self.server.tokenizer.apply_chat_template(
            turns[:-1] if is_started and not goes_on else turns,
            tokenize=False,
            add_generation_prompt=not goes_on,
            continue_final_message=goes_on,
        )
        tokens = self.server.tokenizer.encode(text, add_special_tokens=False)
        said, ending = self._generate(tokens, body)
        choice = {"message": {"content": "" if habit == "withholds" else said}, **ending}
        return self._send({"choices": [choice], "usage": {"prompt_tokens": len(tokens)}})

    def _complete(self, body):
        tokens, tokenizer = body["prompt"], self.server.tokenizer
        tokens = tokenizer.encode(tokens) if isinstance(tokens, str) else tokens
        if not (body.get("echo") and self.server.habit == "scores"):
            said, ending = self._generate(tokens, body)
            return self._send({"choices": [{"text": said, **ending}]})
        log_p = self.server.network(torch.tensor([tokens])).logits[0, :-1].log_softmax(dim=-1)
        scores = {
            "token_logprobs": [None, *log_p[range(len(log_p)), tokens[1:]].tolist()],
            "top_logprobs": [None, *({"best": best} for best in log_p.amax(dim=-1).tolist())],
        }
        return self._send({"choices": [{"text": tokenizer.decode(tokens), "logprobs": scores}]})

    def _generate(self, tokens, body):
        draws, written, cache = torch.Generator().manual_seed(body.get("seed", 0)), [], None
        while len(written) < body["max_tokens"] and not {0, 1} & set(written[-1:]):
            output = self.server.network(torch.tensor([written[-1:] or tokens]), cache=cache)
            logits, cache = output.logits[0, -1], output.cache
            if temperature := body.get("temperature", 1):
                logits = (logits / temperature).softmax(0).multinomial(1, generator=draws)
            written.append(int(logits if temperature else logits.argmax()))
        said = self.server.tokenizer.decode(written, skip_special_tokens=True)
        return said, {"finish_reason": "stop" if written[-1] in (0, 1) else "length"}

    def _send(self, answer, status=200):
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def imitated_server(folder, habit):
    """Serve a model as `served`. It `scores` prompts, `completes` them, or only chats. Then it `ignores`
    a started reply, `refuses` that and `top_p` with a temperature, or `withholds` every answer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.habit, server.requests, server.lock = habit, [], threading.Lock()
        server.endpoint = f"http://127.0.0.1:{server.server_port}/v1"

        def load(folder):
            server.folder, server.tokenizer = folder, AutoTokenizer.from_pretrained(folder)
            server.network = AutoModelForCausalLM.from_pretrained(folder)

        server.load = load
        load(folder)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()

"""The decoding loop's time outside torch, against the last release's. It needs no GPU.

That time is what a GPU waits for. Each side runs in a process of its own on 2,048 rows in one batch,
with pythia-14m's tokenizer, on one thread. Time in the network's forward pass and in torch's
functions is taken off, except for those that turn lists into tensors and back.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS = 2_048
MODEL = "EleutherAI/pythia-14m"
CASES = {
    "Greedy, facts": ("fact", "greedy", 2),
    "Greedy, email": ("email", "greedy", 2.5),
    "Sampling, email": ("email", "sample", 10),
}


def lines(quick):
    import released
    from benchmarks.decoding import email_prompts
    from benchmarks.measure import Line
    from leaklens.inference.fetch import fetch_model, model_folder

    folder = model_folder(MODEL, fetch_model(MODEL, None))
    request = json.dumps([str(folder), email_prompts(ROWS), 10 if quick else 30])
    with tempfile.TemporaryDirectory() as place:
        ours = _measured(Path(__file__).parents[2], request)
        theirs = _measured(released.checkout(place), request)
    found = []
    for name, (_, method, bar) in CASES.items():
        (our_time, our_texts), (their_time, their_texts) = ours[name], theirs[name]
        assert method == "sample" or our_texts == their_texts, "the texts differ"
        detail = f"{our_time:.1f} against {their_time:.1f} microseconds a token"
        work = f"Time outside torch: {name}"
        found.append(Line(work, released.COMMIT, their_time / our_time, bar, detail=detail))
    return found


def _measured(root, request):
    environment = {**os.environ, "PYTHONPATH": str(root / "workflow"), "POLARS_MAX_THREADS": "1"}
    environment["TOKENIZERS_PARALLELISM"] = "false"
    # Freed tensors stay in the process, as in a GPU's allocator, and cost no system calls.
    environment |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
    command = [sys.executable, "-P", __file__]
    done = subprocess.run(
        command, input=request, env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def _measure(folder, texts, new_tokens):
    """Runs on either commit's library."""
    import gc

    import polars as pl
    import torch
    from torch.overrides import TorchFunctionMode

    from leaklens.config.inference import Decoding, GenerateSettings, Runtime
    from leaklens.inference.engine import Engine
    from leaklens.inference.generate import generate_with
    from leaklens.inference.model import Model
    from leaklens.storage.schemas import PROMPTS

    class InTorch(TorchFunctionMode):
        seconds = 0.0

        def timed(self, function, *args, **kwargs):
            started = time.thread_time()
            with torch._C.DisableTorchFunction():
                result = function(*args, **kwargs)
            self.seconds += time.thread_time() - started
            return result

        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function in (torch.tensor, torch.Tensor.tolist):
                return function(*args, **(kwargs or {}))
            return self.timed(function, *args, **(kwargs or {}))

    gc.set_threshold(50_000)  # As in a job.
    engine, clock = Engine(Model(Path(folder), "float32", Runtime(device="cpu")), ROWS), InTorch()
    network = engine.model.network
    forward = network.forward
    network.forward = functools.wraps(forward)(functools.partial(clock.timed, forward))
    rows = [(index, text, " x", None, None) for index, text in enumerate(texts)]
    prompts = pl.DataFrame(rows, schema=PROMPTS.columns, orient="row")
    newer = {"sampler": "by_block"} if "sampler" in GenerateSettings.model_fields else {}
    found = {}
    for name, (kind, method, _) in CASES.items():
        settings = GenerateSettings(
            kind=kind,
            new_tokens=10 if kind == "fact" else new_tokens,
            decoding=Decoding(method=method),
            likelihood=False,
            **newer,
        )
        clock.seconds, started = 0.0, time.process_time()
        with clock:
            generations, _ = generate_with(engine, prompts, settings, ROWS)
        outside = time.process_time() - started - clock.seconds
        found[name] = (
            outside / generations["new_tokens"].sum() * 1e6,
            list(generations["generation"]),
        )
    return found


if __name__ == "__main__":
    print(json.dumps(_measure(*json.load(sys.stdin))))

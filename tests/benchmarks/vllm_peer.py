"""vLLM's seconds for the job that the GPU benchmark writes to standard input."""

import json
import sys

from vllm import LLM, SamplingParams

from benchmarks.measure import timed


def main():
    folder, dtype, memory_share, prompts, new_tokens = json.load(sys.stdin)
    engine = LLM(
        folder,
        dtype=dtype,
        load_format="dummy",
        gpu_memory_utilization=memory_share,
        max_model_len=max(map(len, prompts)) + new_tokens,
    )
    requests = [{"prompt_token_ids": tokens} for tokens in prompts]
    greedy = SamplingParams(temperature=0, max_tokens=new_tokens)
    engine.generate(requests[:8], greedy, use_tqdm=False)
    run = timed(lambda: engine.generate(requests, greedy, use_tqdm=False), wall=True)
    print("seconds:", run.seconds)


if __name__ == "__main__":
    main()

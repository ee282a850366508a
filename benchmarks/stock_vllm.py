"""Stock vLLM's side of `benchmarks.gpu`. It runs in vLLM's environment, and has nothing of langspan's.

It reads the engine's `arguments` and the `jobs` from one JSON file, and writes their times to another.
"""

import json
import sys
import time
from pathlib import Path


def main(asked: Path, answer: Path) -> None:
    started = time.perf_counter()
    from vllm import LLM, SamplingParams

    work = json.loads(asked.read_text())
    llm = LLM(**work["arguments"])
    seconds, outputs = {"start": time.perf_counter() - started}, {}
    for name, requests in work["jobs"].items():
        prompts = [{"prompt_token_ids": request.pop("prompt")} for request in requests]
        sampling = [SamplingParams(**request, ignore_eos=True) for request in requests]
        started = time.perf_counter()
        responses = llm.generate(prompts, sampling, use_tqdm=False)
        seconds[name] = time.perf_counter() - started
        outputs[name] = [list(response.outputs[0].token_ids) for response in responses]
    answer.write_text(json.dumps({"seconds": seconds, "outputs": outputs}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

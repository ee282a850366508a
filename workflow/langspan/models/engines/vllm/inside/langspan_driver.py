"""Runs a vLLM engine for langspan. They exchange lines of JSON over the socket whose number is the argument.

The first line has the engine's arguments, and each further one a job. A job is scheduled here, and the
engine's core is in this process, so that its batches never depend on when a message arrives.
"""

import json
import socket
import sys
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

Message = dict[str, Any]


class Slots:
    """Gives each arm columns of the workers' buffers for as long as it has unfinished requests."""

    def __init__(self, engine: Any, job: Message) -> None:
        self._engine, self._columns = engine, job["columns"]
        self._free = list(range(engine.vllm_config.additional_config["langspan"]["columns"]))
        self._held: dict[int, list[int]] = {}
        self._unfinished = Counter(request["arm"] for request in job["requests"])
        self.most_arms = 0

    def admits(self, arm: int) -> bool:
        """Whether the arm is loaded, once it has been given the chance."""
        needed = self._columns[arm]
        if arm not in self._held and needed <= len(self._free):
            self._held[arm], self._free = self._free[:needed], self._free[needed:]
            self.most_arms = max(self.most_arms, len(self._held))
            if needed:
                self._engine.collective_rpc("load_slot", args=(arm, self._held[arm]))
        return arm in self._held

    def finish(self, arm: int) -> None:
        self._unfinished[arm] -= 1
        if not self._unfinished[arm]:
            self._free += self._held.pop(arm)


def run_job(engine: Any, job: Message) -> Iterator[Message]:
    """Yield each step's new tokens, then what the job met with. Requests come sorted by arm."""
    from vllm.lora.request import LoRARequest
    from vllm.sampling_params import RequestOutputKind, SamplingParams

    engine.collective_rpc("load_job", args=(job["folder"],))
    requests, slots = job["requests"], Slots(engine, job)
    adapters = [adapter and LoRARequest(*adapter) for adapter in job["adapters"]]
    limit = job["sampling"].pop("max_new_tokens")
    waiting, running, preemptions = deque(enumerate(requests)), 0, 0
    most = job["max_rows"] or 2 * engine.vllm_config.scheduler_config.max_num_seqs
    while waiting or running:
        while waiting and running < most and slots.admits(waiting[0][1]["arm"]):
            index, request = waiting.popleft()
            prompt = job["prompts"][request["prompt"]]
            sampling = SamplingParams(
                **job["sampling"],
                max_tokens=limit - len(request["output"]),
                seed=request["seed"] if job["sampling"]["temperature"] else None,
                ignore_eos=True,  # the job lists its own end tokens
                detokenize=False,
                output_kind=RequestOutputKind.DELTA,
                extra_args={"index": index},
            )
            tokens = {"prompt_token_ids": prompt + request["output"], "cache_salt": request["salt"]}
            engine.add_request(str(index), tokens, sampling, lora_request=adapters[request["arm"]])
            running += 1
        news = []
        for output in engine.step():
            index, (new,) = int(output.request_id), output.outputs
            if new.finish_reason not in (None, "stop", "length"):
                raise RuntimeError(f"vLLM ended a request with {new.finish_reason!r}.")
            watched = job["sampling"].get("logprob_token_ids", ())
            logprobs = [[step[token].logprob for token in watched] for step in new.logprobs or ()]
            news.append([index, list(new.token_ids), output.finished, logprobs])
            if output.finished:
                running -= 1
                preemptions += output.metrics.num_preemptions
                slots.finish(requests[index]["arm"])
        if news:
            yield {"news": news}
    yield {"done": {"preemptions": preemptions, "most_arms": slots.most_arms}}


def serve(lines: Any) -> None:
    from vllm import EngineArgs, LLMEngine
    from vllm.platforms import current_platform
    from vllm.usage.usage_lib import UsageContext

    def send(message: Message) -> None:
        print(json.dumps(message), file=lines, flush=True)

    engine = LLMEngine.from_engine_args(EngineArgs(**json.loads(lines.readline())), UsageContext.LLM_CLASS)
    config = engine.vllm_config
    send(
        {
            "device": current_platform.get_device_name(),
            "runner": engine.collective_rpc("runner_number")[0],
            "context": config.model_config.max_model_len,
            "kv_tokens": config.cache_config.num_gpu_blocks * config.cache_config.block_size,
        }
    )
    while line := lines.readline():
        for message in run_job(engine, json.loads(line)):
            send(message)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])).makefile("rw", encoding="utf-8"))

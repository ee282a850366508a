"""The checks of `langspan doctor`: is this node fit to run a study, and how fast is it?"""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

from langspan.cluster import costs, slurm
from langspan.data.generation import Decoding, Request
from langspan.errors import InputError
from langspan.models import checkpoints, diagnosis
from langspan.models.engines.vllm.environment import find_environment
from langspan.models.engines.vllm.session import VllmSession
from langspan.models.opening import open_backend, open_session
from langspan.models.options import ModelOptions
from langspan.models.servers.chat import chat_record
from langspan.models.tokenizer import ChatTokenizer
from langspan.study.experiment import grid
from langspan.study.schema import Study
from langspan.study.server import ServerSettings

MINUTES = 20  # that a job for the checks asks for, beyond the time to start
SRUN_FLAGS = {"slurm_account": "account", "slurm_partition": "partition", "runtime": "time", "mem_mb": "mem"}

Check = Callable[[], str]  # says what it found, or raises an `InputError`


def checks(study: Study, device: str | None) -> Iterator[tuple[str, Check]]:
    """With its subject, the check of each model's engine or chat API, of each server, and of the speed."""
    for name, model in study.models.items():
        check = partial(_chat_api, model.server) if model.server else partial(_engine, study, name, device)
        yield name, check
    if study.grid.model in study.local_models:
        servers = (run.server for run in study.conditions.runs.values() if run.server)
        for server in {server.environment: server for server in servers if server.starts_vllm}.values():
            yield "vllm serve", partial(_started_server, study, server, device)
        yield study.grid.model, partial(_measure, study, device)


def _options(study: Study, name: str, device: str | None) -> ModelOptions:
    own = study.models[name].model_dump(include={field.name for field in fields(ModelOptions)})
    compute = study.compute.model_dump(include={"engine", "batch_tokens"})
    return ModelOptions(**own, **compute, device=device, every_block=True)


def _chat_api(server: ServerSettings) -> str:
    return f"{server.url} answers as {chat_record(server)['served']['answers_as'] or server.model}"


def _engine(study: Study, name: str, device: str | None) -> str:
    options = _options(study, name, device)
    config = ChatTokenizer(options).config
    passed, found = diagnosis.parity(config, device, options.dtype, must_be_fast=options.engine == "fast")
    if not passed:
        raise InputError(found)
    return found


def _started_server(study: Study, server: ServerSettings, device: str | None) -> str:
    """Start a server with the grid's model, and check with one request that it samples as asked."""
    model = study.models[study.grid.model]
    options = model.model_dump(include={"thinking", "dtype", "gpus", "chat_template"})
    record = checkpoints.fetch(model.path, model.revision)
    with open_backend(record, device=device, server=server, **options) as backend:
        list(backend.generate([Request("Say hello.")], {}, Decoding(8), None))
    return f"started with {study.grid.model} and answered"


def _measure(study: Study, device: str | None) -> str:
    """Start the study's engine on the real weights, as a job would."""
    size = costs.shape(study, study.grid.model).parameters / costs.REFERENCE.parameters
    with closing(open_session(_options(study, study.grid.model, device))) as session:
        engine, start, working = f"on the {session.engine_name} engine", "", 1
        if isinstance(session, VllmSession):
            started = time.monotonic()
            session.start([])
            seconds = time.monotonic() - started
            engine = (
                f"vLLM started in {seconds:.0f} s, and its edits agree with transformers' "
                f"to {max(session.proof_errors):.1%} of their effect"
            )
            start, working = f", start: {seconds / max(size, 1):.0f}", session.options.gpus
        rates, budget = diagnosis.rates(session), session.budget()
    scale = max(size / working, costs.Throughput.FLOOR)
    prefill, decode = (max(round(rate * scale, 1), 0.1) for rate in (rates.prefill, rates.decode))
    return (
        f"{engine}; {rates.requests} prompts of {rates.prompt_tokens} tokens at once: prefill "
        f"{rates.prefill:.0f} and decode {rates.decode:.0f} tokens a second; a KV cache of {budget} tokens\n"
        f"For site.yaml, scaled to a 7.6B model:\nthroughput: {{prefill: {prefill}, decode: {decode}{start}}}"
    )


def on_a_node(study: Study, config: Path, device: str) -> int:
    """Download what the checks read, since nodes are offline, and run them in a job like a model's."""
    for name in study.local_models:
        model = study.models[name]
        ChatTokenizer(_options(study, name, None))
        if name == study.grid.model:
            checkpoints.fetch(model.path, model.revision, model.adapter)
    like, gpu = costs.generation(study, grid(study).shards[0]), device != "cpu" and bool(study.local_models)
    cost = replace(like, prefill_tokens=0, decode_tokens=0, minutes=MINUTES, gpu=gpu)
    if cost.vllm:
        if (usable := find_environment()) is None:
            raise InputError("vLLM is not installed yet: first run with `--until vllm_environment`.")
        usable.check(device, on_node=False)
    asked = slurm.request(slurm.load_site(), cost, attempt=1)
    flags = shlex.split(str(asked.pop("slurm_extra", "")))
    gpus = [str(asked.pop(name)) for name in ("gpu_model", "gpu") if name in asked]
    if gpus:
        flags.append(f"--gpus={':'.join(gpus)}")
    flags += [f"--{SRUN_FLAGS.get(name, name)}={value}" for name, value in asked.items()]
    inside = [sys.executable, "-m", "langspan", "doctor", f"--configfile={config}", f"--device={device}"]
    command = ["srun", "--job-name=langspan-doctor", "--ntasks=1", *flags, *inside]
    print(shlex.join(command), file=sys.stderr)
    try:
        return subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=False).returncode
    except FileNotFoundError:
        raise InputError("--profile slurm needs srun on PATH: run it on the cluster's login node.") from None

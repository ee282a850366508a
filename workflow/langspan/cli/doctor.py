"""`langspan doctor`: is this node fit to run the study, and how fast is it?"""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import fields, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from langspan.cli import options
from langspan.errors import InputError

if TYPE_CHECKING:
    from langspan.models.engines.vllm.session import VllmSession
    from langspan.models.options import ModelOptions
    from langspan.study.schema import Study
    from langspan.study.server import ServerSettings

MINUTES = 20  # that a job for the checks asks for, beyond the time to start
SRUN_FLAGS = {
    "slurm_account": "account",
    "slurm_partition": "partition",
    "constraint": "constraint",
    "qos": "qos",
    "gres": "gres",
    "nodes": "nodes",
    "runtime": "time",
    "mem_mb": "mem",
}


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class Profile(StrEnum):
    slurm = "slurm"


def doctor(
    preset: options.Preset = None,
    configfile: options.Configfile = None,
    profile: Annotated[
        Profile | None, typer.Option(help="Run on a GPU node, asked for as site.yaml says.")
    ] = None,
    device: Annotated[Device | None, typer.Option(help="Replaces the study's compute.device.")] = None,
) -> None:
    """Start the study's engine, check its edits and its servers, and measure rates. Exits 1 on a fault."""
    from langspan.config import load_study, read_config

    config = options.chosen_config(preset, configfile)
    study = load_study(read_config(config))
    chosen = str(device or study.compute.device)
    if profile:
        raise typer.Exit(_on_a_node(study, config, Device.cpu if chosen == Device.cpu else Device.cuda))
    if not _examine(study, None if chosen == Device.auto else chosen):
        raise typer.Exit(1)


def _examine(study: "Study", device: str | None) -> bool:
    """Check the engines on each of the study's models, try its servers, and time the edited model."""
    from langspan.models import diagnosis
    from langspan.models.tokenizer import ChatTokenizer

    # vLLM has a torch of its own, but the dumps run on ours.
    for line in diagnosis.machine(device) if study.local_models else ():
        typer.echo(line)
    passed = []
    for name, model in study.models.items():
        if model.server:
            passed.append(_report(name, partial(_chat_api, model.server)))
            continue
        tokenizer = ChatTokenizer(_options(study, name, device))
        fast = study.compute.engine == "fast"
        check = partial(diagnosis.parity, tokenizer.config, device, model.dtype, must_be_fast=fast)
        passed.append(_report(name, check))
    if study.models[study.grid.model].server:
        return all(passed)
    servers = [run.server for run in study.conditions.runs.values() if run.server and run.server.starts_vllm]
    for server in {server.environment: server for server in servers}.values():
        passed.append(_report("vllm serve", partial(_started_server, study, server, device)))
    passed.append(_report(study.grid.model, partial(_measure, study, device)))
    return all(passed)


def _options(study: "Study", name: str, device: str | None) -> "ModelOptions":
    from langspan.models.options import ModelOptions

    own = study.models[name].model_dump(include={field.name for field in fields(ModelOptions)})
    compute = study.compute.model_dump(include={"engine", "batch_tokens"})
    return ModelOptions(**own, **compute, device=device, every_block=True)


def _report(subject: str, check: Callable[[], tuple[bool, str]]) -> bool:
    try:
        passed, text = check()
    except InputError as error:
        passed, text = False, str(error)
    typer.echo(f"{'ok' if passed else 'FAULT'}: {subject}, {text}")
    return passed


def _chat_api(server: "ServerSettings") -> tuple[bool, str]:
    from langspan.models.servers.chat import chat_record

    return True, f"{server.url} answers as {chat_record(server)['served']['answers_as'] or server.model}"


def _started_server(study: "Study", server: "ServerSettings", device: str | None) -> tuple[bool, str]:
    """Start a server with the grid's model, and check with one request that it samples as asked."""
    from langspan.data.generation import Decoding, Request
    from langspan.models import checkpoints
    from langspan.models.opening import open_backend

    model = study.models[study.grid.model]
    options = model.model_dump(include={"thinking", "dtype", "gpus", "chat_template"})
    record = checkpoints.fetch(model.path, model.revision)
    with open_backend(record, device=device, server=server, **options) as backend:
        list(backend.generate([Request("Say hello.")], {}, Decoding(8), None))
    return True, f"started with {study.grid.model} and answered"


def _measure(study: "Study", device: str | None) -> tuple[bool, str]:
    """Start the study's engine on the real weights, as a job would."""
    from langspan.cluster.costs import REFERENCE, SMALLEST_SCALE, shape
    from langspan.models import diagnosis
    from langspan.models.opening import open_session

    size = shape(study, study.grid.model).parameters / REFERENCE.parameters
    with closing(open_session(_options(study, study.grid.model, device))) as session:
        engine, start, working = f"on the {session.engine_name} engine", "", 1
        if session.engine_name == "vllm":
            vllm, started = cast("VllmSession", session), time.monotonic()
            vllm.start([])
            seconds = time.monotonic() - started
            engine = (
                f"vLLM started in {seconds:.0f} s, and its edits agree with transformers' "
                f"to {max(vllm.proof_errors):.1%} of their effect"
            )
            start, working = f", start: {seconds / max(size, 1):.0f}", session.options.gpus
        rates, budget = diagnosis.rates(session), session.budget()
    scale = max(size / working, SMALLEST_SCALE)
    prefill, decode = (max(round(rate * scale, 1), 0.1) for rate in (rates.prefill, rates.decode))
    return True, (
        f"{engine}; {rates.requests} prompts of {rates.prompt_tokens} tokens at once: prefill "
        f"{rates.prefill:.0f} and decode {rates.decode:.0f} tokens a second; a KV cache of {budget} tokens\n"
        f"For site.yaml, scaled to a 7.6B model:\nthroughput: {{prefill: {prefill}, decode: {decode}{start}}}"
    )


def _on_a_node(study: "Study", config: Path, device: Device) -> int:
    """Download what the checks read, since nodes are offline, and run them in a job like a model's."""
    from langspan.cluster import costs, slurm
    from langspan.models import checkpoints
    from langspan.models.engines.vllm.environment import find_environment
    from langspan.models.tokenizer import ChatTokenizer
    from langspan.stages.checks import vllm_folder
    from langspan.study.experiment import grid

    for name in study.local_models:
        model = study.models[name]
        ChatTokenizer(_options(study, name, None))
        if name == study.grid.model:
            checkpoints.fetch(model.path, model.revision, model.adapter)
    first = grid(study).shards[0]
    cost = replace(costs.generation(study, first), prefill_tokens=0, decode_tokens=0, minutes=MINUTES)
    cost = replace(cost, gpu=device != Device.cpu and bool(study.local_models))
    if vllm_folder(study, first):
        usable = find_environment()
        if usable is None:
            raise InputError(
                "vLLM is not installed yet: run the study with `--until vllm_environment` first."
            )
        usable.check(device, on_node=False)
    asked = slurm.request(slurm.load_site(), cost, attempt=1)
    flags = [f"--{flag}={asked[name]}" for name, flag in SRUN_FLAGS.items() if name in asked]
    if "gpu" in asked:
        flags.append("--gpus=" + ":".join(str(asked[name]) for name in ("gpu_model", "gpu") if name in asked))
    flags += shlex.split(str(asked.get("slurm_extra", "")))
    inside = [sys.executable, "-m", "langspan", "doctor", f"--configfile={config}", f"--device={device}"]
    command = ["srun", "--job-name=langspan-doctor", "--ntasks=1", *flags, *inside]
    typer.echo(shlex.join(command), err=True)
    try:
        return subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=False).returncode
    except FileNotFoundError:
        raise InputError("--profile slurm needs srun on PATH: run it on the cluster's login node.") from None

"""A folder that passes for vLLM's environment until vLLM is started from it."""

import json
import sysconfig

from langspan.models.engines.vllm.environment import pinned_version


def stand_in_environment(folder, program="#!/bin/sh\n", driver="exit 1", **facts):
    """`driver` is the shell command that runs in place of the engine. `facts` replace the probe's."""
    facts = {"version": pinned_version(), "cuda": None, "headers": sysconfig.get_path("include")} | facts
    python = f"#!/bin/sh\ncase $2 in *probe.py) echo '{json.dumps(facts)}';; *) {driver};; esac\n"
    (folder / "bin").mkdir(parents=True)
    for name, text in {"python": python, "vllm": program}.items():
        (folder / "bin" / name).write_text(text)
        (folder / "bin" / name).chmod(0o755)
    return folder

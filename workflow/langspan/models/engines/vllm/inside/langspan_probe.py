"""Prints what this Python's environment holds, as JSON. It imports neither vLLM nor torch, which is slow."""

import json
import runpy
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def version_file(package: str, name: str) -> dict[str, Any]:
    spec = find_spec(package)
    return runpy.run_path(str(Path(spec.origin).with_name(name))) if spec and spec.origin else {}


if __name__ == "__main__":
    facts = {
        "version": version_file("vllm", "_version.py").get("__version__"),
        "cuda": version_file("torch", "version.py").get("cuda"),
        "headers": sysconfig.get_path("include"),
    }
    print(json.dumps(facts))

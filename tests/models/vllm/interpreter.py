"""Lets vLLM's CPU build run the second model runner, whose kernels are Triton's, under Triton's interpreter.

`on_second_runner` makes this the `sitecustomize` of vLLM's processes. It changes nothing of langspan's.
"""

import os
from types import SimpleNamespace

os.environ |= {"VLLM_USE_V2_MODEL_RUNNER": "1", "TRITON_INTERPRET": "1"}

import triton.backends
from triton.language.extra import libdevice

# vLLM looks for a backend of this name, and the interpreter needs none.
triton.backends.backends["cpu"] = SimpleNamespace(driver=SimpleNamespace(is_active=lambda: False))
libdevice.isnan = lambda x: x != x

from vllm.v1.sample.ops import topk_topp_sampler  # noqa: E402

topk_topp_sampler.HAS_TRITON = False  # the interpreter cannot run this kernel, and vLLM has the same in torch

"""Import this first in Snakemake's process or a job's. Most are short, and spend their time on imports."""

import atexit
import gc
import os
import sys

gc.set_threshold(500_000)  # at the default, a quarter of a short job goes on collecting while it imports
atexit.register(gc.freeze)  # else Python collects every module on its way out
sys.modules.setdefault("chardet", None)  # type: ignore[arg-type]  # `requests` would load it, to no use
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # NumPy's idle threads spin 2^20 cycles, not 2^28

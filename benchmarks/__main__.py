"""`make bench`: every benchmark in a process of its own. Arguments go to those that run a model."""

import subprocess
import sys

WITH_A_MODEL = ("dumps", "efficiency", "breakdown", "generation", "steering", "adapters")

failed = []
for name in ("statistics", "geometry", "probes", "scoring", "scheduler", *WITH_A_MODEL):
    print(f"\n== {name}", flush=True)
    arguments = sys.argv[1:] if name in WITH_A_MODEL else []
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=False).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)

"""With this folder on PYTHONPATH, a Python that starts on a job's script hands it to `job_server.py`."""

import os
import pickle
import socket
import sys
from pathlib import Path


def is_first_of_its_script(folder):
    """Snakemake writes each job into a file called `<random>.<script>.py`."""
    try:
        Path(folder, sys.argv[0].split(".")[-2]).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def hand_over(address):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(pickle.dumps((sys.argv, sys.path, Path.cwd(), dict(os.environ))))
        status = server.makefile("rb").read()
    os._exit(int(status or 1))  # a job that was killed says nothing


if ".snakemake/scripts/" in sys.argv[0]:
    seen = os.environ.get("TEST_SCRIPTS_SEEN")
    if not (seen and is_first_of_its_script(seen)):
        hand_over(os.environ["TEST_JOB_SERVER"])

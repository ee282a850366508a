"""`job_server.py SOCKET MODULE…` imports the modules, and runs each job's script in a fork of itself.

SOCKET is the descriptor of a listening socket. The server ends with its input. It holds nothing of
langspan, so each job imports its own, from its own path.
"""

import atexit
import gc
import os
import pickle
import runpy
import select
import socket
import sys
import traceback
from importlib import import_module
from pathlib import Path


def serve(listener):
    jobs = []
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        if not (pid := os.fork()):
            try:
                take_the_place_of(client)
                client.sendall(b"%d" % run_script())
            finally:
                os._exit(0)
        client.close()
        jobs = [job for job in (*jobs, pid) if not os.waitpid(job, os.WNOHANG)[0]]


def take_the_place_of(client):
    _, streams, *_ = socket.recv_fds(client, 1, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.argv, path, folder, variables = pickle.load(client.makefile("rb"))
    sys.path[:] = [str(Path(sys.argv[0]).parent), *path]
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    # Else a job that forgot its seed would draw the same numbers each time.
    sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].seed()


def run_script():
    """Its exit status."""
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
        return 0
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        atexit._run_exitfuncs()  # a fork leaves without them
        sys.stdout.flush()


if __name__ == "__main__":
    gc.disable()
    for name in sys.argv[2:]:
        import_module(name)
    gc.freeze()
    gc.enable()
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)  # taking torch apart would take a second

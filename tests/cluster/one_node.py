"""A SLURM cluster of one node in a temporary folder: loopback, no cgroups, its own munge key and socket.

Its GPUs are `/dev/null`: they can be asked for and granted, and the jobs run on the CPU.
"""

import getpass
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
MISSING = [name for name in ("munged", "slurmctld", "slurmd", "sbatch") if not shutil.which(name, path=PATH)]

CONFIG = """\
ClusterName=langspan
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
# With no accounting database, finished jobs are known only while the controller remembers them.
MinJobAge=86400
GresTypes=gpu
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=500000 Gres=gpu:a100:1
PartitionName=unwanted Nodes=node Default=YES State=INACTIVE
PartitionName=cpu-part Nodes=node
PartitionName=gpu-part Nodes=node
"""


def wait_for(condition, what, seconds=60, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return found


class Slurm:
    """`env` points SLURM's commands at this cluster and at no other."""

    def __init__(self, folder):
        self.folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM_", "SBATCH_", "SRUN_"))}
        self.env = inherited | {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": os.pathsep.join([str(folder / "bin"), PATH]),
        }

    def run(self, *command, check=True):
        return subprocess.run(command, env=self.env, check=check, capture_output=True, text=True).stdout

    def jobs(self):
        """SLURM's own record of every job, oldest first."""
        lines = self.run("scontrol", "--oneliner", "show", "jobs").splitlines()
        records = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if line.startswith("JobId=")]
        return sorted(records, key=lambda record: int(record["JobId"]))

    def active(self):
        return self.run("squeue", "--noheader", "--format=%i").split()

    def cancel_all(self):
        if ids := self.active():
            self.run("scancel", *ids, check=False)
            wait_for(lambda: not self.active(), "the jobs to end")


@contextmanager
def one_node_cluster():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        slurm = Slurm(folder)
        _write_config(folder)

        def start(*command):
            log = stack.enter_context((folder / f"{command[0]}.log").open("w"))
            daemon = subprocess.Popen(command, env=slurm.env, stdout=log, stderr=log, cwd=folder)
            stack.callback(_stop, daemon)

        try:
            files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
            start("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
            wait_for((folder / "munge.socket").exists, "munged")
            start("slurmctld", "-D")
            start("slurmd", "-D", "-N", "node")
            wait_for(lambda: "idle" in slurm.run("sinfo", "-h", "-o", "%T", check=False).split(), "the node")
        except AssertionError as error:
            for log in folder.glob("*.log"):
                error.add_note(f"{log.name}:\n{log.read_text()[-2000:]}")
            raise
        stack.callback(slurm.cancel_all)
        yield slurm


def _write_config(folder):
    folder.chmod(0o755)  # munged wants its socket within everyone's reach
    for name in ("state", "spool", "bin"):
        (folder / name).mkdir()
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    with socket.socket() as first, socket.socket() as second:
        for listener in (first, second):
            listener.bind(("127.0.0.1", 0))
        ports = [listener.getsockname()[1] for listener in (first, second)]
    host = socket.gethostname().partition(".")[0]
    config = folder / "slurm.conf"
    config.write_text(CONFIG.format(host=host, ports=ports, user=getpass.getuser(), folder=folder))
    (folder / "gres.conf").write_text("Name=gpu Type=a100 File=/dev/null\n")
    # The executor plugin clears SLURM_CONF before it calls srun inside a job.
    srun, real = folder / "bin" / "srun", shutil.which("srun", path=PATH)
    srun.write_text(f'#!/bin/sh\nSLURM_CONF={shlex.quote(str(config))} exec {shlex.quote(real)} "$@"\n')
    srun.chmod(0o755)


def _stop(daemon):
    daemon.terminate()
    try:
        daemon.wait(15)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()

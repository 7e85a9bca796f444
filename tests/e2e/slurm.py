"""A real Slurm on separate hosts: slurmctld on the login host, and slurmd on each node.

Needs what hosts.py needs, and Debian's slurmctld, slurmd and slurm-client.
"""

import contextlib
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from hosts import LOGIN, Hosts, require

KILL_WAIT_S = 2
CPUS_PER_NODE = 64
PMI = {"openmpi": "pmix", "mpich": "pmi2"}
STATE = "/run/slurm"
FREEZER = Path("/sys/fs/cgroup/freezer")
UNFINISHED = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")

SLURM_CONF = """\
ClusterName=test
SlurmctldHost={login}
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/{proctrack}
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
JobRequeue=0
KillWait={kill_wait_s}
MailProg=/bin/true
StateSaveLocation={state}
SlurmdSpoolDir={state}
NodeName={nodes} CPUs={cpus}
PartitionName=all Nodes=ALL Default=YES
"""
CGROUP_CONF = f"CgroupPlugin=cgroup/v1\nCgroupMountpoint={STATE}/cgroup\n"

# Removes a cgroup once its input has closed and the hosts' processes have left it.
REMOVE_CGROUP = 'cat; for _ in $(seq 100); do find "$0" -type d -delete && break; sleep 0.1; done'


def wait_until(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.1)


class Slurm(Hosts):
    """Hosts on which Slurm's commands work. `proctrack` is "linuxproc" or "cgroup".

    At the end of a step, cgroup kills a process that has detached itself; linuxproc loses sight
    of it and lets it live.
    """

    def __init__(self, folder, nodes=2, proctrack="linuxproc"):
        super().__init__(folder, nodes)
        self.proctrack = proctrack
        # The tests may themselves be running in a job of another Slurm.
        theirs = ("SLURM", "SBATCH_", "SALLOC_", "SRUN_")
        self.environment = {k: v for k, v in self.environment.items() if not k.startswith(theirs)}
        self.environment["SLURM_CONF"] = f"{STATE}/slurm.conf"
        self._cgroup_remover = None

    def __enter__(self):
        require("slurmctld", "slurmd", "srun")
        super().__enter__()
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self._configure()
            if self.proctrack == "cgroup":
                self._lend_cgroup()
            self._start_daemons()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        super().__exit__()
        if self._cgroup_remover:
            self._cgroup_remover.communicate()

    def srun(self, mpi, ranks_per_node=1):
        """The launcher's words, for the login host or a batch script."""
        return ["srun", f"--mpi={PMI[mpi]}", *self._shape(ranks_per_node)]

    def sbatch(self, script, *flags, ranks_per_node=1, **options):
        """Submits lines of shell to run on all the nodes, and returns the job's id."""
        words = ["sbatch", "--parsable", *self._shape(ranks_per_node), *flags, "--wrap", script]
        return self.run(LOGIN, *words, **options).stdout.strip()

    def state(self, job):
        words = ["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}"]
        return self.run(LOGIN, *words).stdout.strip()

    def wait(self, job, timeout=120):
        """Waits until a job has left its nodes, and returns its state, such as COMPLETED."""
        wait_until(lambda: self.state(job) not in UNFINISHED, f"the end of job {job}", timeout)
        return self.state(job)

    def output(self, job):
        """What a batch job has printed so far, on both streams."""
        path = self.folder / f"slurm-{job}.out"
        return path.read_text(errors="replace") if path.exists() else ""

    def expire(self, job):
        """Moves a running job's time limit to now. Slurm looks at limits every 30 s."""
        self.run(LOGIN, "scontrol", "update", f"JobId={job}", "EndTime=now+1")

    def fail(self, node):
        """Kills a node and tells Slurm, which would take minutes to notice. Its jobs end."""
        self.kill(node)
        self.run(LOGIN, "scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=lost")

    def log(self, host):
        return self.path(host, f"{STATE}/log").read_text(errors="replace")

    def _shape(self, ranks_per_node):
        return [f"--nodes={len(self.nodes)}", f"--ntasks-per-node={ranks_per_node}"]

    def _configure(self):
        text = SLURM_CONF.format(
            login=LOGIN,
            proctrack=self.proctrack,
            kill_wait_s=KILL_WAIT_S,
            state=STATE,
            nodes=",".join(self.nodes),
            cpus=CPUS_PER_NODE,
        )
        for host in (LOGIN, *self.nodes):
            self.path(host, STATE).mkdir()
            self.path(host, f"{STATE}/slurm.conf").write_text(text)
            self.path(host, f"{STATE}/cgroup.conf").write_text(CGROUP_CONF)

    def _lend_cgroup(self):
        """Makes one cgroup, and shows each node a part of it as if that were the whole tree."""
        if not os.access(FREEZER / "tasks", os.W_OK):
            raise unittest.SkipTest(f"proctrack/cgroup needs a writable {FREEZER} (cgroup v1)")
        cgroup = Path(tempfile.mkdtemp(prefix="assay-test-", dir=FREEZER))
        self._cgroup_remover = subprocess.Popen(
            ["sh", "-c", REMOVE_CGROUP, cgroup], stdin=subprocess.PIPE, start_new_session=True
        )
        for node in self.nodes:
            (cgroup / node).mkdir()
            self.run(node, "mount", "--bind", "--mkdir", cgroup / node, f"{STATE}/cgroup/freezer")

    def _start_daemons(self):
        self._start_daemon(LOGIN, "slurmctld")
        wait_until(lambda: "Running as primary" in self.log(LOGIN), "slurmctld", 20)
        for node in self.nodes:
            self._start_daemon(node, "slurmd")
        sinfo = ["sinfo", "--noheader", "--format=%T"]
        wait_until(lambda: self.run(LOGIN, *sinfo).stdout == "idle\n", "idle nodes", 20)

    def _start_daemon(self, host, daemon):
        with self.path(host, f"{STATE}/log").open("a") as log:
            self.start(host, daemon, "-D", cwd=STATE, stdout=log, stderr=log)

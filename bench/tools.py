"""How a job is run under each tool, and how the runs are interleaved."""

import os
import random
import resource
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
# Debian's LAMMPS is built on Open MPI, which need not be what plain mpirun means.
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
PEER_RATE_HZ = 250


class BenchError(Exception):
    """A command that failed."""


@dataclass(frozen=True)
class Tool:
    name: str
    around_job: Sequence[str] = ()
    around_rank: Sequence[str] = ()
    result: str = ""  # A pattern for the files that it must leave.
    report: str = ""  # A shell command that turns them into a report, if that takes another step.
    package: str = ""


@dataclass(frozen=True)
class Job:
    program: Sequence[str]
    ranks: int = 0  # With none, it runs without a launcher.
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    output: str
    wall_s: float
    cpu_s: float  # Of all the processes of the job and of the tool.
    after_output_s: float  # From the job's last line to the end of the command, or of the report.
    result_bytes: int


BASELINE = Tool("baseline")
CONTROL = Tool("no tool")
PERF = Tool(
    "perf",
    around_job=f"perf record -q -N -F {PEER_RATE_HZ} --call-graph dwarf -o perf.data --".split(),
    result="perf.data",
    report="perf report -i perf.data --stdio",
    package="linux-perf",
)
GPERFTOOLS = Tool(
    "gperftools",
    around_rank=[
        "sh",
        "-c",
        f"CPUPROFILE=cpu.$$ CPUPROFILE_FREQUENCY={PEER_RATE_HZ} LD_PRELOAD=libprofiler.so.0"
        ' exec "$@"',
        "sh",
    ],
    result="cpu.*",
    report='google-pprof --text "$(command -v lmp)" cpu.*',
    package="google-perftools",
)
EZTRACE = Tool(
    "EZTrace", around_rank=["eztrace", "-t", "openmpi"], result="*_trace/**/*", package="eztrace"
)
# On some programs it takes all of the machine's memory, hence the limit.
HEAPTRACK = Tool(
    "heaptrack",
    around_rank=["sh", "-c", 'ulimit -v 8000000 && exec heaptrack -o heaptrack "$@"', "sh"],
    result="heaptrack.*",
    package="heaptrack",
)


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_output(command: Sequence[str], folder: Path, **variables: str) -> tuple[str, float]:
    """Runs a command. Returns its standard output, and when the last line of that came."""
    lines, last_line_at = [], time.perf_counter()
    with tempfile.TemporaryFile("w+", errors="replace") as messages:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env={**os.environ, "UCX_TLS": "self,sm", "OMP_NUM_THREADS": "1", **variables},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=messages,
                errors="replace",
            )
        except OSError as error:
            raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
        with process:
            for line in process.stdout or ():
                lines.append(line)
                last_line_at = time.perf_counter()
        if process.returncode:
            messages.seek(0)
            raise BenchError(f"{shlex.join(command)} failed: {messages.read()[-500:].strip()}")
    return "".join(lines), last_line_at


def run(tool: Tool, job: Job, with_report: bool = False) -> Run:
    launcher = [*MPIRUN, "-n", str(job.ranks)] if job.ranks else []
    with tempfile.TemporaryDirectory(prefix="assay-bench-") as name:
        folder = Path(name)
        started_at, earlier_cpu_s = time.perf_counter(), children_cpu_s()
        command = [*tool.around_job, *launcher, *tool.around_rank, *job.program]
        output, last_line_at = timed_output(command, folder, **job.variables)
        if with_report and tool.report:
            timed_output(["sh", "-c", f"{tool.report} >report.txt"], folder)
        ended_at = time.perf_counter()
        size = sum(file.stat().st_size for file in folder.glob(tool.result)) if tool.result else 0
    if tool.result and not size:
        raise BenchError(f"{tool.name} recorded nothing")
    cpu_s = children_cpu_s() - earlier_cpu_s
    return Run(output, ended_at - started_at, cpu_s, ended_at - last_line_at, size)


class Rounds:
    """Runs a job under every tool once in each round, in a new random order each time."""

    def __init__(self, tools: list[Tool], job: Job, count: int, with_report: bool = False) -> None:
        self.runs: dict[str, list[Run]] = {tool.name: [] for tool in tools}
        for _ in range(count):
            for tool in random.sample(tools, len(tools)):
                self.runs[tool.name].append(run(tool, job, with_report))

    def values(self, measure: Callable[[Run], float]) -> dict[str, list[float]]:
        return {name: list(map(measure, runs)) for name, runs in self.runs.items()}

    def against_baseline(
        self, measure: Callable[[Run], float], compare: Callable[[float, float], float]
    ) -> dict[str, list[float]]:
        """Compares each run with the baseline's run of the same round."""
        values = self.values(measure)
        baseline = values.pop(BASELINE.name)
        return {name: list(map(compare, own, baseline)) for name, own in values.items()}


class Toolbox:
    def __init__(self, program: Path) -> None:
        self.program = program

    def assay(self, *mode: str) -> Tool:
        return Tool("assay", [str(self.program), *mode, "-o", "run", "--"], result="run.assay")

    def assay_and(self, peers: list[Tool], trial: Job, mode: str = "profile") -> list[Tool]:
        """assay, and the peers that work here. The trial also warms the caches."""
        working = [self.assay(mode)]
        run(working[0], trial)
        for peer in peers:
            try:
                run(peer, trial)
                working.append(peer)
            except BenchError as error:
                print(f"{peer.name} is left out (Debian's package: {peer.package}): {error}\n")
        return working

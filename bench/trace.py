"""The benchmarks of `assay trace`."""

import sqlite3
import tempfile
import time
from contextlib import closing
from operator import truediv
from pathlib import Path

from .benchmarks import (
    LAMMPS_TRIAL,
    MPICC,
    WORKLOADS,
    build,
    lammps,
    mpi_calls,
    percent_more,
    printed_after,
)
from .table import Row
from .tools import BASELINE, CONTROL, EZTRACE, MPIRUN, Job, Rounds, Toolbox, timed_output

TRIPS = 500_000
CALLS_PER_TRIP = 4


def added_per_call(toolbox: Toolbox, count: int) -> list[Row]:
    return mpi_calls(toolbox, count, "trace", limit=50)


def lammps_slowdown(toolbox: Toolbox, count: int) -> list[Row]:
    tools = [BASELINE, CONTROL, *toolbox.assay_and([EZTRACE], LAMMPS_TRIAL, "trace")]
    rounds = Rounds(tools, lammps(steps=200, cells=12), count)
    loop = rounds.against_baseline(printed_after("Loop time of"), percent_more)
    return [Row("Slowdown of LAMMPS's loop", "%", loop, limit=3)]


def result_size(toolbox: Toolbox, count: int) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="assay-bench-") as folder:
        program = build(MPICC, WORKLOADS / "pingpong.c", folder)
        tools = toolbox.assay_and([EZTRACE], Job([program, "10"], ranks=2), "trace")
        rounds = Rounds(tools, Job([program, str(TRIPS)], ranks=2), count)
    sizes = rounds.values(lambda run: run.result_bytes / (TRIPS * CALLS_PER_TRIP))
    return [Row("Result, for each call of a ping-pong", "B", sizes, limit=8)]


def merge_once(toolbox: Toolbox, program: str, trips: int) -> tuple[float, float]:
    """Millions of calls a second, and the peak resident memory in MB."""
    with tempfile.TemporaryDirectory(prefix="assay-bench-") as name:
        folder, assay = Path(name), str(toolbox.program)
        job = [*MPIRUN, "-n", "2", program, str(trips)]
        timed_output([assay, "trace", "--no-merge", "-o", "run", "--", *job], folder)
        merge = ["/usr/bin/time", "-o", "/dev/stdout", "-f", "%M", assay, "merge", "run.assay.d"]
        started_at = time.perf_counter()
        peak_kib, _ = timed_output(merge, folder)
        seconds = time.perf_counter() - started_at
        with closing(sqlite3.connect(folder / "run.assay")) as run:
            (calls,) = run.execute("SELECT call_count FROM trace_total").fetchone()
    return calls / seconds / 1e6, int(peak_kib) * 1024e-6


def merge(toolbox: Toolbox, count: int) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="assay-bench-") as folder:
        program = build(MPICC, WORKLOADS / "pingpong.c", folder)
        (usual_rates, usual_peaks), (long_rates, long_peaks) = (
            zip(*(merge_once(toolbox, program, trips) for _ in range(count)), strict=True)
            for trips in (TRIPS, 10 * TRIPS)
        )
    growth = list(map(truediv, long_peaks, usual_peaks))
    return [
        Row("Merge of 2 million calls", "million/s", {"assay": list(usual_rates)}, floor=2),
        Row("Merge of ten times as many", "million/s", {"assay": list(long_rates)}, floor=2),
        Row("Peak memory", "MB", {"assay": list(usual_peaks)}),
        Row("Peak memory for ten times as many", "MB", {"assay": list(long_peaks)}),
        Row("Growth", "times", {"assay": growth}, limit=1.1),
    ]

"""The benchmarks of `assay heap`."""

import tempfile
from operator import sub

from .benchmarks import WORKLOADS, build, kilobytes, percent_more, printed_after, share_of
from .table import Row
from .tools import BASELINE, CONTROL, HEAPTRACK, REPOSITORY, Job, Rounds, Run, Toolbox

STORM_ALLOCATIONS = 5_000_000
PYTHON = Job(
    ["/usr/bin/python3", str(WORKLOADS / "pyalloc.py")], variables={"PYTHONMALLOC": "malloc"}
)
TRIAL = Job(["/bin/true"])
SUGGESTED_SAMPLE = "512K"
# They span a doubling, so that one of them finds a table that has only just grown.
LIVE_COUNTS = [300_000, 350_000, 420_000, 500_000, 600_000]
LIVE_SIZES = [24, 1000]


def cpu_seconds(run: Run) -> float:
    return run.cpu_s


def added_cpu(toolbox: Toolbox, count: int) -> list[Row]:
    tools = [BASELINE, CONTROL, *toolbox.assay_and([HEAPTRACK], TRIAL, "heap")]
    rows = []
    with tempfile.TemporaryDirectory(prefix="assay-bench-") as folder:
        storm = [build("cc", WORKLOADS / "alloc_storm.c", folder), str(STORM_ALLOCATIONS)]
        for title, job in {
            "alloc_storm, 1 thread": Job([*storm, "1"]),
            "alloc_storm, 2 threads": Job([*storm, "2"]),
            "pyalloc.py": PYTHON,
        }.items():
            added = Rounds(tools, job, count).against_baseline(cpu_seconds, sub)
            rows += [
                Row(f"{title}: added CPU time", "s", added),
                Row(f"{title}: of what heaptrack adds", "%", share_of(added, HEAPTRACK), limit=20),
            ]
    return rows


def sampled(toolbox: Toolbox, count: int) -> list[Row]:
    tools = [BASELINE, CONTROL, toolbox.assay("heap", "--sample", SUGGESTED_SAMPLE)]
    added = Rounds(tools, PYTHON, count).against_baseline(cpu_seconds, percent_more)
    return [Row(f"pyalloc.py, --sample {SUGGESTED_SAMPLE}: added CPU time", "%", added, limit=10)]


def result_size(toolbox: Toolbox, count: int) -> list[Row]:
    tools = toolbox.assay_and([HEAPTRACK], TRIAL, "heap")
    with tempfile.TemporaryDirectory(prefix="assay-bench-") as folder:
        job = Job([build("cc", WORKLOADS / "alloc_storm.c", folder), "20000000"])
        sizes = Rounds(tools, job, count).values(kilobytes)
    return [Row("Result of 20 million allocations", "kB", sizes, limit=1000)]


def compiler(toolbox: Toolbox, count: int) -> list[Row]:
    job = Job(["g++", "-std=c++17", "-O1", "-c", str(WORKLOADS / "templates.cpp")])
    rounds = Rounds([BASELINE, CONTROL, toolbox.assay("heap")], job, count)
    return [
        Row("g++: added CPU time", "%", rounds.against_baseline(cpu_seconds, percent_more)),
        Row("g++: run file", "kB", {"assay": rounds.values(kilobytes)["assay"]}),
    ]


def own_memory(toolbox: Toolbox, count: int) -> list[Row]:
    peak_kib = printed_after("VmHWM:")

    def added_bytes(program: str, blocks: int, size: int) -> list[float]:
        job = Job([program, str(blocks), str(size)])
        rounds = Rounds([BASELINE, toolbox.assay("heap")], job, count)
        return rounds.against_baseline(lambda run: 1024 * peak_kib(run), sub)["assay"]

    with tempfile.TemporaryDirectory(prefix="assay-bench-") as folder:
        program = build("cc", REPOSITORY / "bench/live_blocks.c", folder)
        base = added_bytes(program, 1, LIVE_SIZES[0])
        rows = [
            Row("Added resident memory, one live block", "MB", {"assay": [b / 1e6 for b in base]})
        ]
        for size in LIVE_SIZES:
            by_count = [
                [more / blocks for more in map(sub, added_bytes(program, blocks, size), base)]
                for blocks in LIVE_COUNTS
            ]
            worst = {"assay": [max(one_round) for one_round in zip(*by_count, strict=True)]}
            rows.append(Row(f"More for each live block of {size} bytes", "B", worst, limit=48))
    return rows

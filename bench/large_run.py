"""Makes up the run of a large MPI job, to try the report and the explorer on.

Usage: python3 bench/large_run.py FILE.assay [--ranks N] [--paths N] [--rank-paths N] [--threads N]

The job reads its input, steps with a halo exchange and a reduction, and writes checkpoints. One
node is slow, and one rank, a third of the way up, spends three times as long in the hottest path.
"""

import argparse
import random
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

STORE = Path(__file__).resolve().parent.parent / "src/store"
APPLICATION_ID = 1634956153
WALL_S, BINS, RANKS_PER_NODE, FUNCTION_LINES, FILE_FUNCTIONS = 600, 100, 64, 30, 40
MOMENTS_PER_BIN = 8
SPACES = ["hydro", "mesh", "chemistry", "radiation", "solver", "particles", "boundary", "gravity"]
CLASSES = ["Flux", "Stencil", "Patch", "Limiter", "Smoother", "Table", "Octree", "Riemann"]
VERBS = ["apply", "update", "gather", "evaluate", "refine", "assemble", "project", "interpolate"]
# Each with its kind, activity, share of the run and calls. Its operation's id is its place, from 2.
CALLS = [
    ("MPI_Waitall", "mpi_completion", "mpi", 0.10, 20000),
    ("MPI_Allreduce", "mpi_collective", "mpi", 0.15, 20000),
    ("MPI_Isend", "mpi_point_to_point", "mpi", 0.01, 120000),
    ("write", "write", "io", 0.04, 40),
]
COMPUTE_SHARE = 1 - sum(call[3] for call in CALLS)
SLOWEST = 1.15

# Noise that is the same each time, from 0 to 1.
NOISE = "(((({0}) * 7919 + ({1}) * 104729 + ({0}) * ({1}) * 31) * 48271 % 65521) / 65521.0)"
# How much of its usual time a rank's compute takes in a bin: every 25th has a checkpoint.
IN_BIN = f"(1 - 0.8 * (bin.id % 25 = 24)) * (0.95 + 0.1 * {NOISE.format('rank', 'bin.id')})"

MEASUREMENTS = f"""
INSERT INTO cost
SELECT thread.id, path, 1, NULL, 1 + share * {WALL_S * 250}, 0,
       share * {WALL_S} * pace * (0.96 + 0.08 * {NOISE.format("thread.id", "path")})
       * (1 + 2 * (is_odd AND place = 0)), 0, 0
FROM thread CROSS JOIN job ON job.rank = process - 1
CROSS JOIN work ON work.crowd IN (-1, job.crowd);

CREATE TEMP TABLE busy(thread INTEGER PRIMARY KEY, time_s);
INSERT INTO busy SELECT thread, total(time_s) FROM cost GROUP BY thread;
UPDATE thread SET compute_s = (SELECT time_s FROM busy WHERE busy.thread = thread.id);
UPDATE thread SET sync_s = {WALL_S} - compute_s, cpu_s = compute_s WHERE role = 'worker';
UPDATE thread SET io_s = {WALL_S * CALLS[3][3]}, cpu_s = {WALL_S * (1 - CALLS[3][3])},
    mpi_s = {WALL_S * (1 - CALLS[3][3])} - compute_s WHERE role = 'main';

INSERT INTO cost
SELECT thread.id, path, operation, iif(activity = 'io', 1, NULL), calls, 0,
       iif(activity = 'io', io_s, mpi_s * share / {sum(call[3] for call in CALLS[:3])}),
       (name = 'MPI_Waitall') * calls * 6 * 8192,
       (name = 'MPI_Isend') * calls * 8192 + (name = 'write') * calls * 4194304
FROM thread CROSS JOIN timed JOIN operation ON operation.id = operation WHERE role = 'main';

INSERT INTO rank_bin
SELECT rank, bin, compute_us, {WALL_S * 10**6 // BINS} - compute_us - io_us, 0, io_us, 0, 0, 0, 0,
       {WALL_S * 10**6 // BINS} - io_us, 900000000 + bin * 3000000 + rank % 97 * 1000000,
       1600, 9830400, 9830400, 0, (io_us > 0) * 41943040
FROM (SELECT process - 1 AS rank, bin.id AS bin,
             CAST(compute_s * {1e6 / BINS} * {IN_BIN.replace("rank", "process")} AS INT)
             AS compute_us,
             (bin.id % 25 = 24) * {int(WALL_S * CALLS[3][3] * 1e6 / 4 * 0.8)} AS io_us
      FROM thread CROSS JOIN bin WHERE role = 'main');

INSERT INTO path_bin
SELECT rank, bin.id, path, 1, CAST(share * {WALL_S * 1e6 / BINS} * pace * {IN_BIN} * threads
       * iif(place < 4, 1 + 2 * (is_odd AND place = 0), spread) AS INT)
FROM job CROSS JOIN bin CROSS JOIN slot CROSS JOIN work ON work.crowd IN (-1, job.crowd)
     AND place = iif(slot < 4, slot, 4 + (bin.id * 4 + slot + rank) % spread_over)
WHERE true ON CONFLICT DO NOTHING;

INSERT INTO path_bin
SELECT rank, bin, path, operation,
       CAST(iif(activity = 'io', io_us, mpi_us * share / {CALLS[0][3] + CALLS[1][3]}) AS INT) AS us
FROM rank_bin CROSS JOIN timed JOIN operation ON operation.id = operation
WHERE name != 'MPI_Isend' AND us > 0;
"""


@dataclass(frozen=True)
class Size:
    ranks: int = 4096
    paths: int = 100_000
    rank_paths: int = 1000
    threads: int = 1


@dataclass
class Code:
    """Rows of the tables `function` and `path`. The timed calls are last."""

    functions: list[tuple[int, str, int | None]] = field(default_factory=list)
    paths: list[tuple[int, int | None, int, int | None, int | None, int, int]] = field(
        default_factory=list
    )

    def add_path(self, parent: int | None, function: int, line: int) -> int:
        number = len(self.paths) + 1
        file, place = divmod(function - 1, FILE_FUNCTIONS)
        line += 1 + place * FUNCTION_LINES
        self.paths.append((number, parent, function, file + 1, line, 0, number))
        return number


def function_name(chance: random.Random, number: int) -> str:
    space, kind, verb = chance.choice(SPACES), chance.choice(CLASSES), chance.choice(VERBS)
    grid = f"mesh::Grid<double, {chance.randint(1, 3)}, mesh::{chance.choice(CLASSES)}Layout>"
    return (
        f"{space}::{kind}{number // 8}<{grid}, std::allocator<double> >::{verb}{number % 8}"
        f"({grid} const&, std::vector<double, std::allocator<double> >&, unsigned long)"
    )


def make_code(size: Size, chance: random.Random) -> Code:
    count = max(8, size.paths // 8)
    code = Code([(1, "main", 1), *((n, function_name(chance, n), 1) for n in range(2, count + 1))])
    code.add_path(None, 1, 5)
    while len(code.paths) < size.paths - len(CALLS):
        parent = 1 + int(len(code.paths) * chance.random() ** 0.4)
        code.add_path(parent, chance.randint(2, count), chance.randrange(FUNCTION_LINES))
    for parent, (name, *_) in enumerate(CALLS, 2):
        code.functions.append((len(code.functions) + 1, name, None))
        code.paths.append((len(code.paths) + 1, parent, len(code.functions), None, None, 0, parent))
    return code


def insert(run: sqlite3.Connection, table: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        run.executemany(f"INSERT INTO {table} VALUES({', '.join('?' * len(rows[0]))})", rows)


def add_tables(run: sqlite3.Connection) -> None:
    scripts = re.findall(r"SCRIPT\((\w+), (\d+)\)", (STORE / "schema.c").read_text())
    run.executescript(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
        f"PRAGMA application_id = {APPLICATION_ID};"
        f"PRAGMA user_version = {max(int(version) for _, version in scripts)};"
        + "".join((STORE / f"sql/{name}.sql").read_text() for name, _ in scripts)
    )


def add_code(run: sqlite3.Connection, code: Code) -> None:
    files = range(1, len(code.functions) // FILE_FUNCTIONS + 2)
    insert(run, "module", [(1, "/opt/galaxy/bin/galaxy", None, 0, "lines")])
    insert(run, "function", code.functions)
    insert(run, "path", code.paths)
    names = [f"/src/galaxy/{SPACES[n % 8]}/{CLASSES[n // 8 % 8].lower()}_{n}.cpp" for n in files]
    insert(run, "source_file", [(n, name, 0, 0) for n, name in zip(files, names, strict=True)])
    lines = [
        (n, line, f"    {VERBS[line % 8]}(cell[i + {line * n % 97}], {CLASSES[line % 7]}::weight);")
        for n in files
        for line in range(1, FILE_FUNCTIONS * FUNCTION_LINES + 1)
    ]
    insert(run, "source_line", lines)
    calls = [(n, *call[:3]) for n, call in enumerate(CALLS, 2)]
    insert(run, "operation", [(1, "compute", "compute", "compute"), *calls])
    insert(run, "data_file", [(1, "/scratch/galaxy/checkpoint.h5")])


def add_job(run: sqlite3.Connection, size: Size) -> None:
    ranks, samples = range(size.ranks), size.ranks * WALL_S * 250
    started = ("profile", "0.0.0", "2026-01-01T00:00:00Z", WALL_S, 0, size.ranks)
    insert(run, "run_row", [(*started, 0, None, 250, "Made up", samples, samples, 0)])
    insert(run, "command_word", list(enumerate(["srun", "-n", str(size.ranks), "./galaxy"])))
    nodes = range(1, (size.ranks - 1) // RANKS_PER_NODE + 2)
    insert(run, "host", [(n, f"node{n:04}", RANKS_PER_NODE * size.threads, 2**38) for n in nodes])
    life = ("galaxy", 0, WALL_S, 0, WALL_S, "exit", 0, size.threads, 1_300_000_000)
    insert(run, "process", [(n + 1, n, n // RANKS_PER_NODE + 1, 1000 + n, *life) for n in ranks])
    roles = ["main", *["worker"] * (size.threads - 1)]
    insert(run, "thread", [(None, n + 1, role, 1, *[0] * 10) for n in ranks for role in roles])
    insert(run, "bin", [(n, n * WALL_S / BINS, (n + 1) * WALL_S / BINS) for n in range(BINS)])
    side = max(2, round(size.ranks ** (1 / 3)))
    steps = [sign * side**power for power in range(3) for sign in (1, -1)]
    pairs = {(n, (n + step) % size.ranks) for n in ranks for step in steps}
    insert(run, "rank_pair", [(*pair, 20000, 20000 * 8192) for pair in sorted(pairs)])


def add_plan(run: sqlite3.Connection, size: Size, chance: random.Random) -> None:
    """Half of a rank's paths are those of all ranks, and the rest it shares with a crowd."""
    run.executescript(
        "CREATE TEMP TABLE job(rank INTEGER PRIMARY KEY, crowd, pace, is_odd, threads,"
        " spread_over);"
        "CREATE TEMP TABLE work(crowd, place, path, share, spread, PRIMARY KEY(crowd, place))"
        " WITHOUT ROWID;"
        "CREATE TEMP TABLE timed(path, operation, share, calls); CREATE TEMP TABLE slot(slot);"
    )
    paths = list(range(1, size.paths - len(CALLS) + 1))
    chance.shuffle(paths)
    half = max(8, min(size.rank_paths, len(paths)) // 2)
    crowds = max(1, min(size.ranks, (len(paths) - 1) // half))
    weights = [(place + 3) ** -1.2 for place in range(2 * half)]
    scale = COMPUTE_SHARE / SLOWEST / sum(weights)
    work = []
    for n, path in enumerate(paths[: half * (crowds + 1)]):
        place = n if n < half else half + n % half
        work.append((n // half - 1, place, path, weights[place] * scale, (2 * half - 4) / 4))
    insert(run, "work", work)
    job = []
    for n in range(size.ranks):
        pace = SLOWEST if n // RANKS_PER_NODE == 5 else chance.uniform(0.97, 1.03)
        job.append(
            (n, chance.randrange(crowds), pace, n == size.ranks // 3, size.threads, 2 * half - 4)
        )
    insert(run, "job", job)
    insert(run, "timed", [(len(paths) + n, n + 1, *call[3:]) for n, call in enumerate(CALLS, 1)])
    insert(run, "slot", [(n,) for n in range(MOMENTS_PER_BIN)])


def make(file: Path, size: Size) -> None:
    chance = random.Random(1)
    file.unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as run:
        add_tables(run)
        add_code(run, make_code(size, chance))
        add_job(run, size)
        add_plan(run, size, chance)
        run.executescript(f"BEGIN; {MEASUREMENTS} COMMIT;")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path)
    for name, usual in vars(Size()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=usual)
    arguments = vars(parser.parse_args())
    file, size = arguments.pop("file"), Size(**arguments)
    if min(arguments.values()) < 1 or size.paths < 32:
        parser.error("each number must be at least 1, and --paths at least 32")
    make(file, size)


if __name__ == "__main__":
    main()

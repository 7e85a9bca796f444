-- The run, its call paths and its time. Tables are assay's own; users query the views.
-- Times are seconds, and moments count from the start of the job. NULL means not measured.

CREATE TABLE run_row(
    mode TEXT NOT NULL,
    assay_version TEXT NOT NULL,
    started_at TEXT NOT NULL,       -- ISO 8601, UTC.
    wall_s REAL NOT NULL,
    exit_status INTEGER,            -- 128 + N for signal N.
    rank_count INTEGER NOT NULL,    -- Ranks that the job had, recorded or not.
    from_s REAL NOT NULL,           -- --start-after, or 0.
    to_s REAL,                      -- --stop-after.
    rate_hz REAL,                   -- Samples per second of CPU time that the sampler could give.
    mpi_library TEXT,
    sample_count INTEGER NOT NULL,
    unwound_count INTEGER NOT NULL,
    lost_count INTEGER NOT NULL
);

CREATE TABLE command_word(position INTEGER PRIMARY KEY, word TEXT NOT NULL);

-- What the merge has to say about the run itself: how it ended, and what is missing from it.
CREATE TABLE note(
    id INTEGER PRIMARY KEY,
    severity TEXT NOT NULL,         -- As in a finding: 'error' or 'note'.
    kind TEXT NOT NULL,             -- As in a finding: 'crash', 'killed' or 'not_measured'.
    message TEXT NOT NULL,
    ranks TEXT NOT NULL             -- Such as '0-3,7'; may be empty.
);

CREATE TABLE host(
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    cpu_count INTEGER,
    memory_bytes INTEGER
);

-- One program image of one process of the job. The launcher's processes are not here.
CREATE TABLE process(
    id INTEGER PRIMARY KEY,
    rank INTEGER NOT NULL,
    host INTEGER NOT NULL REFERENCES host,
    pid INTEGER NOT NULL,
    program TEXT NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    mpi_started_s REAL,             -- The end of MPI_Init, if that joined it to the job's ranks.
    mpi_ending_s REAL,              -- The start of MPI_Finalize.
    ending TEXT NOT NULL,           -- 'exit', 'exec', 'mpi_abort', 'signal', 'running' or 'unknown'.
    ending_code INTEGER,            -- The status, error code or signal.
    allowed_cpus INTEGER NOT NULL,
    peak_rss_bytes INTEGER
);

-- The programs that belong to no rank, such as a job script and its serial steps.
CREATE TABLE outsider(program TEXT PRIMARY KEY, cpu_s REAL NOT NULL) WITHOUT ROWID;

-- The ranks that --ranks left out. Their totals and calls are exact, but they have no samples and
-- their calls no callers: their costs lie at or under the path '[left out by --ranks]'.
CREATE TABLE brief_rank(rank INTEGER PRIMARY KEY);

-- A thread, or several that lived one after another. The times add up to their lives.
CREATE TABLE thread(
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES process,
    -- 'main' is its rank's main thread (several rows after exec, or with several job steps);
    -- 'helper' is one that the MPI library started for itself; every other one is a 'worker'.
    role TEXT NOT NULL,
    thread_count INTEGER NOT NULL,
    compute_s REAL NOT NULL,
    mpi_s REAL NOT NULL,
    mpi_setup_s REAL NOT NULL,
    io_s REAL NOT NULL,
    sync_s REAL NOT NULL,
    sleep_s REAL NOT NULL,
    cpu_wait_s REAL NOT NULL,
    other_s REAL NOT NULL,
    cpu_s REAL NOT NULL,
    involuntary_switches INTEGER NOT NULL
);

CREATE TABLE module(
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    build_id TEXT,
    is_system INTEGER NOT NULL,     -- The C library, MPI, a compiler's run time and the like.
    -- What it could tell: 'lines', 'names', 'stripped'; or why nothing: 'missing', 'changed'.
    symbols TEXT NOT NULL
);

CREATE TABLE function(
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,             -- A name in square brackets is a mark, not a function.
    module INTEGER REFERENCES module -- NULL for marks and timed calls.
);

CREATE TABLE source_file(
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    is_system INTEGER NOT NULL,     -- A system header, or the source of a system module.
    is_newer INTEGER NOT NULL       -- Changed after its binary was built: lines may have moved.
);

CREATE TABLE source_line(
    file INTEGER NOT NULL REFERENCES source_file,
    line INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY(file, line)
) WITHOUT ROWID;

-- A call path: one frame under its caller's path, which has a lower id. Ids run from 1 with no gaps.
-- A timed call, such as MPI_Send or write, is the innermost frame of its path and has no line.
CREATE TABLE path(
    id INTEGER PRIMARY KEY,
    parent INTEGER REFERENCES path,
    function INTEGER NOT NULL REFERENCES function,
    file INTEGER REFERENCES source_file,
    line INTEGER,
    is_inlined INTEGER NOT NULL,
    -- The path, this one or a caller's, whose line answers for time spent here: the innermost that
    -- has a line in a file that is not a system file, or else the innermost that has a line.
    line_path INTEGER REFERENCES path
);

CREATE TABLE operation(
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,             -- 'compute' for samples; else the call, such as 'MPI_Send'.
    -- 'compute', 'mpi_setup', 'mpi_point_to_point', 'mpi_collective', 'mpi_one_sided',
    -- 'mpi_completion', 'mpi_management', 'mpi_io', 'read', 'write', 'open', 'stat', 'file_other',
    -- 'poll', 'sleep', 'lock' or 'wait'.
    kind TEXT NOT NULL,
    activity TEXT NOT NULL          -- 'compute', 'mpi', 'mpi_setup', 'io', 'sync' or 'sleep'.
);

CREATE TABLE data_file(id INTEGER PRIMARY KEY, path TEXT NOT NULL);

-- Where each thread's time went. For each activity but cpu_wait and other, a thread's rows add up
-- to its figure in `thread`. Compute that no sample fell in has the path '[not sampled]'.
CREATE TABLE cost(
    thread INTEGER NOT NULL REFERENCES thread,
    path INTEGER NOT NULL REFERENCES path,
    operation INTEGER NOT NULL REFERENCES operation,
    file INTEGER REFERENCES data_file,
    count INTEGER NOT NULL,         -- Calls; for compute, samples.
    failed INTEGER NOT NULL,
    time_s REAL NOT NULL,
    in_bytes INTEGER NOT NULL,      -- Read or received.
    out_bytes INTEGER NOT NULL      -- Written or sent.
);

-- Point-to-point and one-sided traffic, by ranks of MPI_COMM_WORLD.
CREATE TABLE rank_pair(
    sender INTEGER NOT NULL,
    receiver INTEGER NOT NULL,
    messages INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY(sender, receiver)
) WITHOUT ROWID;

-- The run's time, cut into pieces that follow one another. Ids run from 0.
CREATE TABLE bin(id INTEGER PRIMARY KEY, from_s REAL NOT NULL, to_s REAL NOT NULL);

-- There is no row where the rank was not being recorded. Times are whole microseconds, which take
-- less room. The activities are the main thread's; the rest is of all the rank's processes.
CREATE TABLE rank_bin(
    rank INTEGER NOT NULL,
    bin INTEGER NOT NULL REFERENCES bin,
    compute_us INTEGER NOT NULL,
    mpi_us INTEGER NOT NULL,
    mpi_setup_us INTEGER NOT NULL,
    io_us INTEGER NOT NULL,
    sync_us INTEGER NOT NULL,
    sleep_us INTEGER NOT NULL,
    cpu_wait_us INTEGER NOT NULL,
    other_us INTEGER NOT NULL,
    cpu_us INTEGER NOT NULL,
    rss_bytes INTEGER,
    mpi_calls INTEGER NOT NULL,
    sent_bytes INTEGER NOT NULL,
    received_bytes INTEGER NOT NULL,
    read_bytes INTEGER NOT NULL,
    written_bytes INTEGER NOT NULL,
    PRIMARY KEY(rank, bin)
) WITHOUT ROWID;

-- Which paths ran when, over all the rank's threads. An estimate, where `cost` is exact.
CREATE TABLE path_bin(
    rank INTEGER NOT NULL,
    bin INTEGER NOT NULL REFERENCES bin,
    path INTEGER NOT NULL REFERENCES path,
    operation INTEGER NOT NULL REFERENCES operation,
    time_us INTEGER NOT NULL,
    PRIMARY KEY(rank, bin, path, operation)
) WITHOUT ROWID;

-- What the analysis of a trace found.

-- There is one row if the run has a trace.
CREATE TABLE trace_total(
    event_count INTEGER NOT NULL,   -- Samples apart.
    call_count INTEGER NOT NULL,    -- Each folded poll counts.
    matched_messages INTEGER NOT NULL,
    unmatched_sends INTEGER NOT NULL,
    unmatched_receives INTEGER NOT NULL,
    unmatched_collectives INTEGER NOT NULL,
    unseen_ends INTEGER NOT NULL    -- Their other end lies where nothing was recorded; no fault.
);

-- The corrections that were made to each clock: at a moment t, offset_s + drift_ppm * t / 1e6 was
-- taken off. There are no rows if the job had one clock.
CREATE TABLE trace_clock(
    clock INTEGER PRIMARY KEY,
    host INTEGER NOT NULL REFERENCES host,
    offset_s REAL NOT NULL,
    drift_ppm REAL NOT NULL,
    error_s REAL,                   -- How far off it may still be; NULL if no message ties it.
    shifted_s REAL NOT NULL         -- The most that an event was then moved to follow its cause.
);

CREATE TABLE wait(
    thread INTEGER NOT NULL REFERENCES thread,
    path INTEGER NOT NULL REFERENCES path,
    pattern TEXT NOT NULL,          -- As in the JSON report, such as 'late_sender'.
    count INTEGER NOT NULL,
    time_s REAL NOT NULL
);

-- Whose work caused the waits of a rank, path and pattern. The rows add up to those in `wait`.
CREATE TABLE wait_cause(
    rank INTEGER NOT NULL,
    path INTEGER NOT NULL REFERENCES path,
    pattern TEXT NOT NULL,
    cause_rank INTEGER,             -- NULL for what could not be followed back.
    cause_path INTEGER REFERENCES path, -- Where that rank spent longer; NULL if no code is to blame.
    cause_operation INTEGER REFERENCES operation,
    late_path INTEGER REFERENCES path, -- The call to which it came late.
    time_s REAL NOT NULL,
    indirect_s REAL NOT NULL        -- The part that came through others that were only waiting.
);

-- The time on the critical path. The path is NULL for compute that no sample stands for, and the
-- operation too for time between calls in which the thread had no CPU.
CREATE TABLE critical_cost(
    thread INTEGER NOT NULL REFERENCES thread,
    path INTEGER REFERENCES path,
    operation INTEGER REFERENCES operation,
    time_s REAL NOT NULL
);

-- There is one row if the trace has an outline; src/trace/outline.h says what that is.
CREATE TABLE trace_outline(
    least_ns INTEGER NOT NULL,
    halvings INTEGER NOT NULL
);

-- Where the critical path was at even steps of time. There are rows only if the trace is long.
CREATE TABLE critical_tick(
    thread INTEGER NOT NULL,        -- A position in trace_thread.
    at_ns INTEGER NOT NULL,
    step_ns INTEGER NOT NULL        -- The same in all rows.
);

-- The replay on an ideal network, over the span that all ranks' events cover. At most one row.
CREATE TABLE ideal_run(
    from_s REAL NOT NULL,
    to_s REAL NOT NULL,
    ideal_s REAL NOT NULL,          -- What the span would have taken.
    mean_useful_s REAL NOT NULL,    -- Over ranks, of the time outside MPI.
    most_useful_s REAL NOT NULL
);

-- What was left over at the end: alike ones share a row, and there is a limit to the rows.
CREATE TABLE unmatched(
    what TEXT NOT NULL,             -- 'send', 'receive' or 'collective'.
    thread INTEGER NOT NULL REFERENCES thread,
    path INTEGER NOT NULL REFERENCES path,
    communicator INTEGER NOT NULL REFERENCES communicator,
    peers TEXT,                     -- The ranks that were to take part; NULL for any source.
    tag INTEGER,                    -- NULL for any tag, and for a collective.
    bytes INTEGER,
    count INTEGER NOT NULL,
    first_s REAL NOT NULL,
    is_blocked INTEGER NOT NULL     -- The thread was waiting for it when its record ends.
);

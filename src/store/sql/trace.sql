-- The events of `assay trace`, and what they refer to. Nanoseconds count from the start of the job.

-- There is one row if the run has a trace.
CREATE TABLE trace_row(
    max_bytes INTEGER NOT NULL,     -- --max-size.
    raw_bytes INTEGER NOT NULL      -- What the events took while the job ran.
);

-- Threads of the same clock need no correction against each other.
CREATE TABLE trace_thread(
    position INTEGER PRIMARY KEY,   -- From 0, with no gaps.
    thread INTEGER NOT NULL REFERENCES thread,
    clock INTEGER NOT NULL,         -- From 0, with no gaps.
    from_ns INTEGER NOT NULL,       -- Its events are known between these two.
    to_ns INTEGER NOT NULL,
    -- Why they end before the thread did: 'max_size', 'disk', 'window' (--stop-after, or a last
    -- assay_stop), 'damage', 'lost_node' or 'running' (the job was); or NULL.
    cut_by TEXT
);

-- Where events happen: a call or a sample, a named region, or a parallel region (its path alone).
CREATE TABLE trace_site(
    id INTEGER PRIMARY KEY,         -- From 1, with no gaps.
    path INTEGER REFERENCES path,
    operation INTEGER REFERENCES operation,
    file INTEGER REFERENCES data_file,
    region INTEGER REFERENCES region
);

-- Communicators with the same members share a roster. A member that left no record has no process.
CREATE TABLE roster_member(
    roster INTEGER NOT NULL,        -- From 0, with no gaps.
    position INTEGER NOT NULL,      -- Likewise.
    process INTEGER REFERENCES process,
    PRIMARY KEY(roster, position)
) WITHOUT ROWID;

CREATE TABLE communicator(
    id INTEGER PRIMARY KEY,         -- From 1, with no gaps.
    roster INTEGER NOT NULL,
    first_size INTEGER NOT NULL,    -- An inter-communicator's second group follows its first.
    made_by TEXT NOT NULL           -- 'MPI_COMM_WORLD', 'MPI_COMM_SELF' or a call's name.
);

-- A piece of a tape; src/trace/block.h has the layout of its bytes.
CREATE TABLE event_block(
    id INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL,        -- A position in trace_thread.
    track INTEGER NOT NULL,         -- 1 for samples, 0 for all other events, 2 for their outline.
    from_ns INTEGER NOT NULL,
    to_ns INTEGER NOT NULL,
    bytes BLOB NOT NULL
);

CREATE INDEX event_block_order ON event_block(thread, track, to_ns);

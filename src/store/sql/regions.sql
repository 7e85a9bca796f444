-- The regions that a program names, and the time for which it stops the recording.

CREATE TABLE region(id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);

-- Summed over the rank's processes and threads.
CREATE TABLE rank_region(
    region INTEGER NOT NULL REFERENCES region,
    rank INTEGER NOT NULL,
    count INTEGER NOT NULL,
    time_s REAL NOT NULL,
    allocations INTEGER,            -- These two are measured by `assay heap`.
    allocated_bytes INTEGER,
    stray_ends INTEGER NOT NULL,    -- Ends with no begin.
    crossings INTEGER NOT NULL,     -- Passes that did not nest within the others.
    left_open INTEGER NOT NULL,     -- Passes that ended only with their thread or process.
    unnamed INTEGER NOT NULL,       -- Begins whose own name there was no room for.
    PRIMARY KEY(region, rank)
) WITHOUT ROWID;

-- There is no row for a process that was never stopped and never called assay_start.
CREATE TABLE pause(
    process INTEGER PRIMARY KEY REFERENCES process,
    stop_count INTEGER NOT NULL,    -- The calls that had an effect, as is the next.
    start_count INTEGER NOT NULL,
    began_stopped INTEGER NOT NULL, -- By --start-stopped.
    started_needlessly INTEGER NOT NULL, -- assay_start came before any stop.
    stopped_s REAL NOT NULL,        -- Between --start-after and --stop-after.
    stopped_in_mpi_s REAL           -- The part between mpi_started_s and mpi_ending_s.
);

CREATE VIEW region_ranks AS
SELECT name, rank, count, time_s, allocations, allocated_bytes
FROM rank_region JOIN region ON region.id = rank_region.region
WHERE count > 0;

CREATE VIEW regions AS
SELECT name, sum(count) AS count, total(time_s) AS time_s, sum(allocations) AS allocations,
       sum(allocated_bytes) AS allocated_bytes
FROM region_ranks
GROUP BY name;

-- OpenMP. Times are wall time unless they say otherwise, and cover only what was recorded.
--
-- Waits are also in `cost`, by call path, as the activity 'sync'. Those of kind 'lock' are
-- 'omp critical', 'omp atomic', 'omp ordered', 'omp_set_lock' and 'omp_set_nest_lock'. The first
-- three count every entry, since the runtime does not tell which had to wait. Those of kind 'wait'
-- are 'omp barrier' (also at the end of a construct or region), 'omp taskwait', 'omp taskgroup' and
-- 'omp fork' (starting a team).

-- A process that started an OpenMP runtime. One that is not measured has no rows in the other tables.
CREATE TABLE openmp_process(
    process INTEGER PRIMARY KEY REFERENCES process,
    parallel_s REAL,                -- The first thread's time in regions. NULL if not measured.
    serial_s REAL                   -- The rest of its life, whatever it did: MPI, I/O and waits too.
);

-- A parallel construct, as reached by one call path.
CREATE TABLE parallel_region(
    id INTEGER PRIMARY KEY,
    path INTEGER NOT NULL UNIQUE REFERENCES path, -- The frame that opened it.
    outer_region INTEGER REFERENCES parallel_region -- If it is nested. That one has a lower id.
);

-- Every path that ran in a region, on whichever thread, with the innermost such region. All lie
-- under the region's own path. A main thread's costs at any other path are serial.
CREATE TABLE parallel_path(
    path INTEGER PRIMARY KEY REFERENCES path,
    region INTEGER NOT NULL REFERENCES parallel_region
);

-- What the teams of one process did in a region. A stretch runs from the start or a barrier to the
-- next barrier or the end. A thread is busy while it runs the region's code or a task, with or
-- without a CPU, and is not in one of the waits above; MPI, I/O and nested regions are busy time.
CREATE TABLE team(
    region INTEGER NOT NULL REFERENCES parallel_region,
    process INTEGER NOT NULL REFERENCES process,
    count INTEGER NOT NULL,         -- How often it was opened.
    thread_count INTEGER NOT NULL,  -- Of its largest team.
    wall_s REAL NOT NULL,
    -- Over all stretches, the busiest thread's time less the mean: what perfect balance would save.
    -- It shows threads that take turns at being last, which the totals in team_thread hide.
    imbalance_s REAL NOT NULL,
    -- Over all stretches, the time after or before even the slowest thread's part: forking, joining
    -- and passing barriers. It grows where threads have to wait for a CPU.
    overhead_s REAL NOT NULL,
    task_count INTEGER NOT NULL,
    PRIMARY KEY(region, process)
) WITHOUT ROWID;

-- The three times add up to the wall time of the teams that had a thread of this number.
CREATE TABLE team_thread(
    region INTEGER NOT NULL REFERENCES parallel_region,
    process INTEGER NOT NULL REFERENCES process,
    number INTEGER NOT NULL,        -- As omp_get_thread_num gives it.
    busy_s REAL NOT NULL,
    barrier_s REAL NOT NULL,        -- All waits but those for locks: for tasks and the fork too.
    lock_s REAL NOT NULL,
    PRIMARY KEY(region, process, number)
) WITHOUT ROWID;

-- The tasks that one construct made in a region, summed over threads.
CREATE TABLE team_task(
    region INTEGER NOT NULL REFERENCES parallel_region,
    process INTEGER NOT NULL REFERENCES process,
    path INTEGER NOT NULL REFERENCES path, -- The frame that made them, right under the region's.
    count INTEGER NOT NULL,
    busy_s REAL NOT NULL,           -- Without the other tasks that ran meanwhile on the same thread.
    PRIMARY KEY(region, process, path)
) WITHOUT ROWID;

-- A worker's time between regions, spinning or asleep. It is part of its `other_s`, and in no cost.
CREATE TABLE idle_thread(thread INTEGER PRIMARY KEY REFERENCES thread, idle_s REAL NOT NULL);

-- Users' queries are written against these views: add to them, never change them.

CREATE VIEW openmp_threads AS
SELECT region, rank, number AS thread, total(busy_s) AS busy_s, total(barrier_s) AS barrier_s,
       total(lock_s) AS lock_s
FROM team_thread JOIN process ON process.id = team_thread.process
GROUP BY region, rank, number;

CREATE VIEW openmp_regions AS
WITH RECURSIVE
named(region, parent, stack) AS (
    SELECT parallel_region.id, parent, name
    FROM parallel_region JOIN path ON path.id = parallel_region.path
    JOIN function ON function.id = path.function
    UNION ALL
    SELECT region, path.parent, name || ';' || stack
    FROM named JOIN path ON path.id = named.parent JOIN function ON function.id = path.function
    WHERE coalesce(path.parent, 0) < path.id),
teams AS (
    SELECT region, rank, sum(count) AS count, max(thread_count) AS thread_count,
           total(wall_s) AS wall_s, total(imbalance_s) AS imbalance_s,
           total(overhead_s) AS overhead_s, sum(task_count) AS task_count
    FROM team JOIN process ON process.id = team.process
    GROUP BY region, rank),
threads AS (
    SELECT region, rank, avg(busy_s) / max(busy_s) AS load_balance, total(busy_s) AS busy_s,
           total(barrier_s) AS barrier_s, total(lock_s) AS lock_s
    FROM openmp_threads
    GROUP BY region, rank)
SELECT region, rank, stack, source_file.path AS file, answering.line AS line, count, thread_count,
       wall_s, load_balance, imbalance_s, overhead_s, busy_s, barrier_s, lock_s, task_count
FROM teams
JOIN threads USING(region, rank)
JOIN (SELECT region, stack FROM named WHERE parent IS NULL) USING(region)
JOIN parallel_region ON parallel_region.id = region
JOIN path ON path.id = parallel_region.path
LEFT JOIN path AS answering ON answering.id = path.line_path
LEFT JOIN source_file ON source_file.id = answering.file;

CREATE VIEW openmp_tasks AS
SELECT region, rank, function.name AS function, source_file.path AS file, path.line AS line,
       sum(count) AS count, total(busy_s) AS busy_s
FROM team_task
JOIN process ON process.id = team_task.process
JOIN path ON path.id = team_task.path
JOIN function ON function.id = path.function
LEFT JOIN source_file ON source_file.id = path.file
GROUP BY region, rank, team_task.path;

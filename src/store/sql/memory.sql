-- Memory as the kernel counts it.

-- The moments at which memory is given, ascending: the end of each bin, and each second of the
-- last minute where the bins are wider than that. Ids run from 0. A process that was killed counts
-- at the first instant after its end too, with what it held last.
CREATE TABLE instant(id INTEGER PRIMARY KEY, at_s REAL NOT NULL);

-- The resident memory of all of a rank's processes. There is no row where none was seen.
CREATE TABLE resident_level(
    rank INTEGER NOT NULL,
    instant INTEGER NOT NULL REFERENCES instant,
    bytes INTEGER NOT NULL,
    peak_bytes INTEGER NOT NULL,    -- The sum of the most that each has had so far.
    mapped_bytes INTEGER,           -- What `bytes` would be if they touched all their private memory.
    PRIMARY KEY(rank, instant)
) WITHOUT ROWID;

-- As heap_line_level, for the largest and the growing shares of those lines that allocate for
-- others, as that of an xmalloc does. `caller` is a beginning of `path`.
CREATE TABLE heap_caller_level(
    rank INTEGER NOT NULL,
    space TEXT NOT NULL,
    path INTEGER NOT NULL REFERENCES path,
    instant INTEGER NOT NULL REFERENCES instant,
    bytes INTEGER NOT NULL,
    caller INTEGER NOT NULL REFERENCES path,
    PRIMARY KEY(rank, space, path, instant)
) WITHOUT ROWID;

-- What some ranks on one node may use together. A node has several if its job steps or tasks have
-- limits of their own. Use leaves out what the kernel can reclaim, such as cached files.
CREATE TABLE memory_limit(
    id INTEGER PRIMARY KEY,
    host INTEGER NOT NULL REFERENCES host,
    source TEXT NOT NULL,           -- 'cgroup_v1', 'cgroup_v2', or 'node' for all of its memory.
    limit_bytes INTEGER NOT NULL,
    peak_bytes INTEGER NOT NULL     -- The most that was seen in use, by the job or anyone else.
);

CREATE TABLE limit_rank(
    memory_limit INTEGER NOT NULL REFERENCES memory_limit,
    rank INTEGER NOT NULL,
    PRIMARY KEY(memory_limit, rank)
) WITHOUT ROWID;

-- The most that was seen in use since the instant before.
CREATE TABLE limit_level(
    memory_limit INTEGER NOT NULL REFERENCES memory_limit,
    instant INTEGER NOT NULL REFERENCES instant,
    bytes INTEGER NOT NULL,
    PRIMARY KEY(memory_limit, instant)
) WITHOUT ROWID;

-- One row if the job ran out of memory. The note of that kind tells of it in words.
CREATE TABLE memory_kill(
    at_s REAL NOT NULL,
    host INTEGER REFERENCES host,
    rank INTEGER,                   -- The victim's.
    memory_limit INTEGER REFERENCES memory_limit,
    is_certain INTEGER NOT NULL     -- The kernel or Slurm said so.
);

-- Under `assay heap`: a look at a process's mappings, as near its peak as was seen.
CREATE TABLE survey(
    process INTEGER PRIMARY KEY REFERENCES process,
    at_s REAL NOT NULL,
    -- Without this, 'slack' and 'untouched' are the least that they can be.
    knows_allocator INTEGER NOT NULL
);

-- A process's parts add up to what was resident.
CREATE TABLE survey_part(
    process INTEGER NOT NULL REFERENCES survey,
    -- 'heap', 'slack', 'untouched' (negative), 'mapped', 'static', 'shared', 'files', 'stacks',
    -- 'code' or 'assay'. A forked child has 'inherited', which includes its slack. Some processes
    -- have 'other': more than their allocations can have left behind.
    part TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY(process, part)
) WITHOUT ROWID;

CREATE TABLE static_array(
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    module TEXT NOT NULL,           -- The path of its executable or library.
    bytes INTEGER NOT NULL
);

CREATE TABLE survey_array(
    process INTEGER NOT NULL REFERENCES survey,
    static_array INTEGER NOT NULL REFERENCES static_array,
    resident_bytes INTEGER NOT NULL,
    PRIMARY KEY(process, static_array)
) WITHOUT ROWID;

-- Users' queries are written against the views: add to them, never change them.

CREATE VIEW memory_limits AS
SELECT name AS host, source, limit_bytes, peak_bytes,
       (SELECT count(*) FROM limit_rank WHERE memory_limit = memory_limit.id) AS rank_count
FROM memory_limit JOIN host ON host.id = host;

CREATE VIEW memory_timeline AS
SELECT name AS host, at_s, bytes AS used_bytes, limit_bytes
FROM limit_level
JOIN instant ON instant.id = instant
JOIN memory_limit ON memory_limit.id = memory_limit
JOIN host ON host.id = host;

CREATE VIEW resident_parts AS
SELECT rank, pid, program, at_s, part, bytes
FROM survey_part JOIN survey USING(process) JOIN process ON process.id = process;

CREATE VIEW static_arrays AS
SELECT rank, pid, program, name, module, bytes AS size_bytes, resident_bytes
FROM survey_array
JOIN static_array ON static_array.id = static_array
JOIN process ON process.id = process;

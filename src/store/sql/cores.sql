-- The nodes' CPUs, and where threads ran. A CPU is a hardware thread, with the kernel's number.

-- There are no rows for a node that had no agent.
CREATE TABLE host_cpu(
    host INTEGER NOT NULL REFERENCES host,
    cpu INTEGER NOT NULL,
    core INTEGER,                   -- The lowest CPU of its physical core.
    socket INTEGER,
    is_in_cpuset INTEGER NOT NULL,  -- The job's cgroup lets it be used.
    busy_share REAL,                -- By any program, while the job ran there.
    PRIMARY KEY(host, cpu)
) WITHOUT ROWID;

-- A cgroup's limit on CPU time, where there was one.
CREATE TABLE host_quota(
    host INTEGER PRIMARY KEY REFERENCES host,
    cpus REAL NOT NULL,
    throttled_share REAL            -- Of its periods: those in which it stopped the job.
);

-- This and the next have no rows for a thread that was never sampled.
CREATE TABLE thread_binding(
    thread INTEGER PRIMARY KEY REFERENCES thread,
    cpus TEXT NOT NULL              -- Those allowed at its last sample, such as '0-3,8'.
);

CREATE TABLE thread_cpu(
    thread INTEGER NOT NULL REFERENCES thread,
    cpu INTEGER NOT NULL,
    samples INTEGER NOT NULL,
    PRIMARY KEY(thread, cpu)
) WITHOUT ROWID;

-- Users' queries are written against these views: add to them, never change them.

CREATE VIEW node_cpus AS
SELECT name AS host, cpu, core, socket, is_in_cpuset, busy_share
FROM host_cpu JOIN host ON host.id = host_cpu.host;

CREATE VIEW thread_cpus AS
SELECT rank, host.name AS host, thread.id AS thread_id, role, cpus AS allowed_cpus, cpu, samples
FROM thread_cpu
JOIN thread ON thread.id = thread_cpu.thread
JOIN process ON process.id = thread.process
JOIN host ON host.id = process.host
LEFT JOIN thread_binding ON thread_binding.thread = thread.id;

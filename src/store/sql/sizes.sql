-- The sizes of messages and transfers, and the durations of MPI calls.

-- Each row has those of more than half of `most_bytes`.
CREATE TABLE transfer_size(
    rank INTEGER NOT NULL,
    kind TEXT NOT NULL,             -- 'point_to_point', 'collective', 'one_sided', 'read' or 'write'.
    most_bytes INTEGER NOT NULL,
    count INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY(rank, kind, most_bytes)
) WITHOUT ROWID;

-- The calls of 2 us or more that ended, of all ranks and threads; the rest of a path's `cost` was
-- quicker. Bucket n has those from 2^(11 + n) ns, and the last has no upper limit.
CREATE TABLE call_duration(
    path INTEGER NOT NULL REFERENCES path,
    bucket INTEGER NOT NULL,
    count INTEGER NOT NULL,
    time_s REAL NOT NULL,
    PRIMARY KEY(path, bucket)
) WITHOUT ROWID;

-- Named pipes and devices: time in them is spent waiting for another program or a person.
CREATE TABLE stream_file(file INTEGER PRIMARY KEY REFERENCES data_file);

CREATE VIEW message_sizes AS
SELECT rank, kind, most_bytes, count, bytes FROM transfer_size WHERE kind NOT IN ('read', 'write');

CREATE VIEW io_sizes AS
SELECT rank, kind, most_bytes, count, bytes FROM transfer_size WHERE kind IN ('read', 'write');

-- MPI-IO is all of one kind, but its names tell: MPI_File_iread_at.
CREATE VIEW call_kinds AS
SELECT activity,
       CASE WHEN kind = 'mpi_completion' THEN 'point_to_point'
            WHEN activity = 'mpi' THEN substr(kind, 5)
            WHEN kind = 'read' OR (kind = 'mpi_io' AND name GLOB '*read*') THEN 'read'
            WHEN kind = 'write' OR (kind = 'mpi_io' AND name GLOB '*write*') THEN 'write'
            WHEN name GLOB '*sync*' THEN 'flush'
            WHEN kind = 'poll' THEN 'poll'
            ELSE 'metadata' END AS kind,
       CAST(total(count) AS INTEGER) AS count, total(time_s) AS time_s,
       CAST(total(in_bytes) AS INTEGER) AS in_bytes, CAST(total(out_bytes) AS INTEGER) AS out_bytes
FROM cost JOIN operation ON operation.id = cost.operation
WHERE activity IN ('mpi', 'io')
GROUP BY 1, 2;

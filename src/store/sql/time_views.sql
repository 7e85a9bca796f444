-- The views of time. Users' queries are written against these: add to them, never change them.
-- docs/run-file.md describes each.

CREATE VIEW run AS
SELECT mode,
       (SELECT group_concat(word, ' ') FROM (SELECT word FROM command_word ORDER BY position))
           AS command,
       rank_count, wall_s, exit_status, started_at, mpi_library, assay_version,
       sample_count, unwound_count, lost_count
FROM run_row;

CREATE VIEW ranks AS
SELECT rank, min(host.name) AS host,
       total(compute_s * is_main) AS compute_s, total(mpi_s * is_main) AS mpi_s,
       total(mpi_setup_s * is_main) AS mpi_setup_s, total(io_s * is_main) AS io_s,
       total(sync_s * is_main) AS sync_s, total(sleep_s * is_main) AS sleep_s,
       total(cpu_wait_s * is_main) AS cpu_wait_s, total(other_s * is_main) AS other_s,
       total(cpu_s) AS cpu_s, sum(thread_count) AS thread_count,
       max(peak_rss_bytes) AS peak_rss_bytes, rank NOT IN brief_rank AS has_call_paths
FROM process
LEFT JOIN host ON host.id = process.host
LEFT JOIN (SELECT *, role = 'main' AS is_main FROM thread) ON process = process.id
GROUP BY rank;

CREATE VIEW nodes AS
SELECT host, count(*) AS rank_count, avg(compute_s) AS compute_s, avg(mpi_s) AS mpi_s,
       avg(mpi_setup_s) AS mpi_setup_s, avg(io_s) AS io_s, avg(sync_s) AS sync_s,
       avg(sleep_s) AS sleep_s, avg(cpu_wait_s) AS cpu_wait_s, avg(other_s) AS other_s,
       total(cpu_s) AS cpu_s, max(cpu_count) AS cpu_count,
       sum(peak_rss_bytes) AS sum_peak_rss_bytes, max(memory_bytes) AS memory_bytes
FROM ranks LEFT JOIN host ON host.name = ranks.host
GROUP BY host;

CREATE VIEW functions AS
WITH RECURSIVE
own AS (
    SELECT path, total(time_s) AS time_s, total(time_s * (activity = 'compute')) AS compute_s
    FROM cost JOIN operation ON operation.id = cost.operation
    WHERE thread NOT IN (SELECT thread.id FROM brief_rank JOIN process USING(rank)
                         JOIN thread ON process = process.id)
    GROUP BY path),
chain(leaf, frame, time_s, compute_s) AS (
    SELECT path, path, time_s, compute_s FROM own
    UNION ALL
    SELECT leaf, parent, time_s, compute_s FROM chain JOIN path ON path.id = frame
    WHERE parent < path.id),
-- A recursive function counts once for each path.
on_stack AS (
    SELECT name, max(frame = leaf) AS is_leaf, time_s, compute_s
    FROM chain JOIN path ON path.id = frame JOIN function ON function.id = path.function
    GROUP BY leaf, name)
SELECT name, total(time_s * is_leaf) AS self_s, total(time_s) AS total_s,
       total(compute_s * is_leaf) AS self_compute_s, total(compute_s) AS total_compute_s
FROM on_stack
GROUP BY name;

CREATE VIEW lines AS
SELECT source_file.path AS file, answering.line AS line, total(time_s) AS self_s,
       total(time_s * (activity = 'compute')) AS self_compute_s
FROM cost
JOIN operation ON operation.id = cost.operation
JOIN path ON path.id = cost.path
JOIN path AS answering ON answering.id = path.line_path
JOIN source_file ON source_file.id = answering.file
WHERE answering.line > 0
  AND thread NOT IN (SELECT thread.id FROM brief_rank JOIN process USING(rank)
                     JOIN thread ON process = process.id)
GROUP BY source_file.path, answering.line;

CREATE VIEW mpi_calls AS
SELECT name, sum(count) AS count, sum(out_bytes) AS sent_bytes, sum(in_bytes) AS received_bytes,
       total(time_s) AS time_s
FROM cost JOIN operation ON operation.id = cost.operation
WHERE substr(kind, 1, 4) = 'mpi_'
GROUP BY name;

CREATE VIEW mpi_pairs AS
SELECT sender, receiver, messages, bytes FROM rank_pair;

CREATE VIEW files AS
SELECT data_file.path AS path, sum(in_bytes) AS read_bytes, sum(out_bytes) AS written_bytes,
       total(time_s) AS time_s, sum(failed) AS failed
FROM cost JOIN data_file ON data_file.id = cost.file
GROUP BY data_file.path;

CREATE VIEW call_paths AS
WITH RECURSIVE named(id, function, stack) AS (
    SELECT path.id, name, name FROM path JOIN function ON function.id = path.function
    WHERE parent IS NULL
    UNION ALL
    SELECT path.id, name, stack || ';' || name
    FROM named JOIN path ON parent = named.id JOIN function ON function.id = path.function)
SELECT rank, role AS thread, stack, named.function AS function, source_file.path AS file,
       answering.line AS line, activity, data_file.path AS data_file, sum(count) AS count,
       total(time_s) AS time_s, sum(in_bytes) AS in_bytes, sum(out_bytes) AS out_bytes
FROM cost
JOIN named ON named.id = cost.path
JOIN path ON path.id = cost.path
JOIN operation ON operation.id = cost.operation
JOIN thread ON thread.id = cost.thread
JOIN process ON process.id = thread.process
LEFT JOIN path AS answering ON answering.id = path.line_path
LEFT JOIN source_file ON source_file.id = answering.file
LEFT JOIN data_file ON data_file.id = cost.file
GROUP BY rank, role, cost.path, cost.operation, cost.file;

CREATE VIEW timeline AS
SELECT rank, from_s, to_s, compute_us / 1e6 AS compute_s, mpi_us / 1e6 AS mpi_s,
       mpi_setup_us / 1e6 AS mpi_setup_s, io_us / 1e6 AS io_s, sync_us / 1e6 AS sync_s,
       sleep_us / 1e6 AS sleep_s, cpu_wait_us / 1e6 AS cpu_wait_s, other_us / 1e6 AS other_s,
       cpu_us / 1e6 AS cpu_s, rss_bytes, mpi_calls, sent_bytes, received_bytes, read_bytes,
       written_bytes
FROM rank_bin JOIN bin ON bin.id = rank_bin.bin;

CREATE VIEW source AS
SELECT path AS file, line, text
FROM source_line JOIN source_file ON source_file.id = source_line.file;

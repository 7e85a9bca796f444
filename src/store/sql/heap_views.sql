-- The views of allocations. Users' queries are written against these: add to them, never change them.
-- docs/run-file.md describes each.

-- The columns beside max() are those of the process that has the maximum.
CREATE VIEW heap_ranks AS
SELECT rank, space, sum(allocations) AS allocations, sum(allocated_bytes) AS allocated_bytes,
       sum(temporary) AS temporary, sum(unfreed_bytes) AS unfreed_bytes,
       max(peak_bytes) AS peak_bytes, iif(space = 'heap', peak_s, mapped_peak_s) AS peak_s,
       peak_error_bytes, iif(space = 'heap', sample_bytes, 0) AS sample_bytes
FROM (SELECT process, space, sum(allocations) AS allocations,
             sum(allocated_bytes) AS allocated_bytes, sum(temporary) AS temporary,
             sum(unfreed_bytes) AS unfreed_bytes, sum(peak_bytes) AS peak_bytes
      FROM heap_site GROUP BY process, space)
JOIN heap_process USING(process)
JOIN process ON process.id = process
GROUP BY rank, space;

CREATE VIEW heap_sites AS
WITH RECURSIVE named(id, stack) AS (
    SELECT path.id, name FROM path JOIN function ON function.id = path.function
    WHERE parent IS NULL
    UNION ALL
    SELECT path.id, stack || ';' || name
    FROM named JOIN path ON parent = named.id JOIN function ON function.id = path.function)
SELECT rank, pid, program, space, stack, function.name AS function, source_file.path AS file,
       answering.line AS line, allocations, allocated_bytes, temporary, unfreed_bytes, peak_bytes
FROM heap_site
JOIN named ON named.id = heap_site.path
JOIN path ON path.id = heap_site.path
JOIN process ON process.id = heap_site.process
LEFT JOIN path AS answering ON answering.id = path.line_path AND heap_site.function IS NULL
LEFT JOIN function ON function.id = ifnull(heap_site.function, answering.function)
LEFT JOIN source_file ON source_file.id = answering.file;

CREATE VIEW heap_lines AS
SELECT rank, pid, program, space, source_file.path AS file, answering.line AS line,
       sum(allocations) AS allocations, sum(allocated_bytes) AS allocated_bytes,
       sum(temporary) AS temporary, sum(unfreed_bytes) AS unfreed_bytes,
       sum(peak_bytes) AS peak_bytes
FROM heap_site
JOIN path ON path.id = heap_site.path
JOIN process ON process.id = heap_site.process
LEFT JOIN path AS answering ON answering.id = path.line_path AND heap_site.function IS NULL
LEFT JOIN source_file ON source_file.id = answering.file
GROUP BY heap_site.process, space, answering.file, answering.line;

CREATE VIEW heap_sizes AS
SELECT rank, iif(most_bytes > 1, most_bytes / 2 + 1, 0) AS least_bytes, most_bytes, allocations,
       allocated_bytes
FROM heap_size;

CREATE VIEW heap_timeline AS
SELECT rank, space, at_s, bytes, highest_bytes
FROM heap_level JOIN instant ON instant.id = heap_level.instant;

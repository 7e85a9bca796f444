-- The views of a trace. Users' queries are written against these: add to them, never change them.
-- docs/run-file.md describes each.

CREATE VIEW stacks AS
WITH RECURSIVE named(id, function, stack) AS (
    SELECT path.id, name, name FROM path JOIN function ON function.id = path.function
    WHERE parent IS NULL
    UNION ALL
    SELECT path.id, name, stack || ';' || name
    FROM named JOIN path ON parent = named.id JOIN function ON function.id = path.function)
SELECT named.id AS id, stack, named.function AS function, source_file.path AS file,
       answering.line AS line
FROM named
JOIN path ON path.id = named.id
LEFT JOIN path AS answering ON answering.id = path.line_path
LEFT JOIN source_file ON source_file.id = answering.file;

CREATE VIEW waits AS
SELECT rank, pattern, stack, function, file, line, sum(count) AS count, total(time_s) AS time_s
FROM wait
JOIN thread ON thread.id = wait.thread
JOIN process ON process.id = thread.process
LEFT JOIN stacks ON stacks.id = wait.path
GROUP BY rank, wait.path, pattern;

CREATE VIEW wait_causes AS
SELECT rank, pattern, waiting.stack AS stack, waiting.function AS function, waiting.file AS file,
       waiting.line AS line, cause_rank, cause.stack AS cause_stack,
       cause.function AS cause_function, cause.file AS cause_file, cause.line AS cause_line,
       total(time_s) AS time_s, total(indirect_s) AS indirect_s
FROM wait_cause
LEFT JOIN stacks AS waiting ON waiting.id = path
LEFT JOIN stacks AS cause ON cause.id = cause_path
GROUP BY rank, path, pattern, cause_rank, cause_path;

CREATE VIEW critical_path AS
SELECT rank, stack, function, file, line, total(time_s) AS time_s
FROM critical_cost
JOIN thread ON thread.id = critical_cost.thread
JOIN process ON process.id = thread.process
LEFT JOIN stacks ON stacks.id = critical_cost.path
GROUP BY rank, critical_cost.path;

CREATE VIEW unmatched_messages AS
SELECT rank, what, stack, function, file, line, peers, tag, bytes, count, first_s, is_blocked
FROM unmatched
JOIN thread ON thread.id = unmatched.thread
JOIN process ON process.id = thread.process
LEFT JOIN stacks ON stacks.id = unmatched.path;

-- The events of `assay profile --events`, and energy.

-- In the order in which they were asked for.
CREATE TABLE event(
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    unit TEXT NOT NULL,             -- 'events' or 'ns'.
    scope TEXT NOT NULL             -- The code that it counts: 'user', 'kernel' or 'both'.
);

-- Summed over the rank's threads. There is no row where none of them could count the event.
CREATE TABLE rank_event(
    event INTEGER NOT NULL REFERENCES event,
    rank INTEGER NOT NULL,
    count REAL NOT NULL,
    -- The least share of the time that a counter ran. Below 1 it took turns with others, and the
    -- count is scaled up.
    counted_share REAL NOT NULL,
    is_whole INTEGER NOT NULL,      -- 0 if some threads could not count it.
    PRIMARY KEY(event, rank)
) WITHOUT ROWID;

-- A rank's rows add up to its count. What found no place has the path '[not sampled]'.
CREATE TABLE path_event(
    event INTEGER NOT NULL REFERENCES event,
    rank INTEGER NOT NULL,
    path INTEGER NOT NULL REFERENCES path,
    count REAL NOT NULL,
    PRIMARY KEY(event, rank, path)
) WITHOUT ROWID;

-- What a node with ranks used while they ran, whoever else was on it. Without a source, `obstacle`
-- says why.
CREATE TABLE host_energy(
    host INTEGER PRIMARY KEY REFERENCES host,
    source TEXT,                    -- 'rapl' or 'cray'.
    obstacle TEXT,
    time_s REAL,
    energy_j REAL,                  -- Cray's is the whole node's; RAPL's is the sum of the next two.
    cpu_j REAL,
    memory_j REAL
);

CREATE VIEW event_ranks AS
SELECT name, rank, count, unit, scope, counted_share
FROM rank_event JOIN event ON event.id = rank_event.event;

CREATE VIEW events AS
SELECT name, total(count) AS count, unit, scope, min(counted_share) AS counted_share
FROM event_ranks
GROUP BY name;

CREATE VIEW event_functions AS
SELECT event.name AS event, function.name AS function, total(count) AS count
FROM path_event
JOIN event ON event.id = path_event.event
JOIN path ON path.id = path_event.path
JOIN function ON function.id = path.function
GROUP BY event.name, function.name;

CREATE VIEW event_lines AS
SELECT event.name AS event, source_file.path AS file, answering.line AS line, total(count) AS count
FROM path_event
JOIN event ON event.id = path_event.event
JOIN path ON path.id = path_event.path
JOIN path AS answering ON answering.id = path.line_path
JOIN source_file ON source_file.id = answering.file
GROUP BY event.name, answering.file, answering.line;

CREATE VIEW energy AS
SELECT name AS host, source, time_s, energy_j, cpu_j, memory_j, energy_j / time_s AS mean_power_w
FROM host_energy JOIN host ON host.id = host_energy.host
WHERE source IS NOT NULL;

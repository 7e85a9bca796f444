-- What `assay import` adds. Such a run is one process of one rank. Where another table must have a
-- figure that the tool did not record, it has 0, and reports leave it out.

-- One row if the run was made from another tool's file.
CREATE TABLE import_row(
    tool TEXT NOT NULL,             -- 'massif', 'heaptrack', 'callgrind', 'cachegrind' or 'folded'.
    file TEXT NOT NULL,             -- Without its folder.
    time_unit TEXT                  -- Of the snapshots: 'instructions', 'bytes' or 'ms'.
);

-- Massif's, whose times need not be seconds.
CREATE TABLE import_snapshot(id INTEGER PRIMARY KEY, time INTEGER NOT NULL, bytes INTEGER NOT NULL);

-- What callgrind knows of a function, and call paths cannot tell exactly.
CREATE TABLE import_function(
    event INTEGER NOT NULL REFERENCES event,
    function INTEGER NOT NULL REFERENCES function,
    total REAL,                     -- With its callees. NULL if it calls itself by way of others.
    calls REAL,
    PRIMARY KEY(event, function)
) WITHOUT ROWID;

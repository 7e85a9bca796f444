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
    PRIMARY KEY(rank, instant)
) WITHOUT ROWID;

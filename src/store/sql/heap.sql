-- Allocations, as `assay heap` records them. A space is 'heap' (malloc and new) or 'mapped'
-- (the program's own anonymous mmap).

-- A process whose allocations were recorded.
CREATE TABLE heap_process(
    process INTEGER PRIMARY KEY REFERENCES process,
    allocator TEXT NOT NULL,        -- The path of the library whose malloc it used.
    sample_bytes INTEGER NOT NULL,  -- --sample, or 0 if every allocation was recorded.
    peak_error_bytes INTEGER,       -- The true peak may be this much higher. Unknown with --sample.
    peak_s REAL,                    -- When the heap was at its peak.
    mapped_peak_s REAL,
    table_bytes INTEGER NOT NULL DEFAULT 0, -- What assay's own table of its blocks grew by.
    is_stopped INTEGER NOT NULL DEFAULT 0   -- A full disk ended the recording early.
);

-- A path ends at the caller of malloc or mmap, or within operator new. Where there are very many,
-- the smallest have '[frames left out]' in them, but keep their answering line and own function.
CREATE TABLE heap_site(
    process INTEGER NOT NULL REFERENCES heap_process,
    space TEXT NOT NULL,
    path INTEGER NOT NULL REFERENCES path,
    allocations INTEGER NOT NULL,
    allocated_bytes INTEGER NOT NULL,
    temporary INTEGER NOT NULL,
    unfreed_bytes INTEGER NOT NULL, -- What it held when its process ended, or was last seen.
    peak_bytes INTEGER NOT NULL,    -- What it held at its process's peak of that space.
    function INTEGER REFERENCES function, -- What names it, if no line of the user's does.
    PRIMARY KEY(process, space, path)
) WITHOUT ROWID;

-- Allocations of more than half of `most_bytes`, up to that; the first class has 0 and 1.
CREATE TABLE heap_size(
    rank INTEGER NOT NULL,
    most_bytes INTEGER NOT NULL,
    allocations INTEGER NOT NULL,
    allocated_bytes INTEGER NOT NULL,
    PRIMARY KEY(rank, most_bytes)
) WITHOUT ROWID;

-- What all of a rank's processes held. There is no row where none of them was there since the
-- instant before, and none of 'mapped' for a rank that mapped nothing. A rank's last row has what
-- it held as it ended.
CREATE TABLE heap_level(
    rank INTEGER NOT NULL,
    space TEXT NOT NULL,
    instant INTEGER NOT NULL REFERENCES instant,
    bytes INTEGER NOT NULL,
    highest_bytes INTEGER NOT NULL, -- The most since the instant before, however briefly.
    PRIMARY KEY(rank, space, instant)
) WITHOUT ROWID;

-- The same for a rank's largest lines, and for those that grow. All paths with the same answering
-- line of the user's, or else the same function (naming.h), count as one, and `path` is the one that held most.
-- There is no row for 0.
CREATE TABLE heap_line_level(
    rank INTEGER NOT NULL,
    space TEXT NOT NULL,
    path INTEGER NOT NULL REFERENCES path,
    instant INTEGER NOT NULL REFERENCES instant,
    bytes INTEGER NOT NULL,
    PRIMARY KEY(rank, space, path, instant)
) WITHOUT ROWID;

-- The loops of the machine code, and the kinds of instruction at which samples fell.

-- The CPU of a node, as the job saw it.
CREATE TABLE processor(
    host INTEGER PRIMARY KEY REFERENCES host,
    model TEXT NOT NULL,
    vendor TEXT NOT NULL,
    family INTEGER NOT NULL,
    features TEXT NOT NULL,
    vector_bits INTEGER NOT NULL,
    l1_bytes INTEGER,
    l2_bytes INTEGER,
    l3_bytes INTEGER,
    last_cache_cpus INTEGER         -- How many CPUs may share the last level.
);

-- It has its one row if the run was merged by an assay that cannot decode instructions.
CREATE TABLE no_decoder(is_so INTEGER NOT NULL);

-- The part of a module that one compiler built with the same flags.
CREATE TABLE compilation(
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL REFERENCES module,
    producer TEXT                   -- DW_AT_producer.
);

-- One loop of the source may give several, such as a vector loop and its remainder.
-- The counts leave out the loops inside it.
CREATE TABLE machine_loop(
    id INTEGER PRIMARY KEY,
    compilation INTEGER NOT NULL REFERENCES compilation,
    address INTEGER NOT NULL,       -- Of its first instruction, as the module was linked.
    outer_address INTEGER,          -- That of the loop around it.
    is_innermost INTEGER NOT NULL,
    instruction_count INTEGER NOT NULL,
    scalar_count INTEGER NOT NULL,  -- Of floating-point arithmetic, as are the next four.
    vector_count INTEGER NOT NULL,
    divide_count INTEGER NOT NULL,
    width_bits INTEGER,
    element_bytes INTEGER,
    branch_count INTEGER NOT NULL,  -- With those that repeat or leave it.
    exit_count INTEGER NOT NULL,
    math_function TEXT,             -- One of the mathematical library that it calls.
    other_call_count INTEGER NOT NULL, -- With atomic instructions.
    -- The rest is NULL for a loop that is too long to study.
    dependence TEXT,                -- 'none', 'reduction' or 'recurrence'.
    chain_cycles REAL,              -- How long each pass must wait for the one before.
    stores_arrays INTEGER,
    is_indirect INTEGER,            -- Some address is loaded or computed, and has no stride.
    counts_in_memory INTEGER        -- No counter is in a register, as without optimisation.
);

-- The compute of `cost`, for the functions that were decoded. Time in the mathematical library
-- counts at its caller.
CREATE TABLE instruction_cost(
    thread INTEGER NOT NULL REFERENCES thread,
    path INTEGER NOT NULL REFERENCES path,
    compilation INTEGER NOT NULL REFERENCES compilation,
    loop INTEGER REFERENCES machine_loop, -- The innermost around it.
    loop_path INTEGER REFERENCES path,    -- That loop's own line, under the same callers.
    time_s REAL NOT NULL,
    -- These three are parts of time_s, and do not overlap. All are NULL with no decoder.
    scalar_s REAL,
    vector_s REAL,
    memory_s REAL,
    subnormal_s REAL,               -- An estimate of the time at arithmetic on subnormal numbers,
    subnormal_divide_s REAL         -- and of its part at divisions and square roots.
);

-- What a thread's registers showed of the addresses in a loop. There is no row without enough
-- samples. An array is far if it is larger than the core's own cache, and is gone through quickly.
CREATE TABLE loop_walk(
    thread INTEGER NOT NULL REFERENCES thread,
    loop INTEGER NOT NULL REFERENCES machine_loop,
    footprint_bytes INTEGER NOT NULL, -- Of all its arrays; an estimate, as is the next.
    far_bytes INTEGER NOT NULL,
    access TEXT,                    -- The worst to a far array: 'contiguous', 'strided', 'indirect'.
    stride_bytes INTEGER,
    pass_bytes REAL NOT NULL,       -- What each pass moves to and from far arrays.
    stall_share REAL NOT NULL,      -- Of its samples, those just after such an access.
    fault_share REAL NOT NULL,      -- Those in page faults.
    is_repeated INTEGER NOT NULL,   -- It came back to the same addresses.
    lingers INTEGER NOT NULL,       -- It goes through some large array slowly, as blocked code does.
    PRIMARY KEY(thread, loop)
) WITHOUT ROWID;

CREATE VIEW processors AS
SELECT name AS host, model, features, vector_bits, l1_bytes, l2_bytes, l3_bytes
FROM processor JOIN host ON host.id = processor.host;

CREATE VIEW compilers AS
SELECT module.path AS module, producer, total(time_s) AS self_s
FROM instruction_cost JOIN compilation ON compilation.id = compilation
JOIN module ON module.id = compilation.module
GROUP BY compilation.id;

CREATE VIEW loops AS
SELECT function.name AS function, source_file.path AS file, place.line, total(time_s) AS self_s,
       sum(time_s * vector_count / (scalar_count + vector_count))
           / sum(time_s * (scalar_count + vector_count > 0)) AS vector_share,
       total(scalar_s) AS scalar_s, total(vector_s) AS vector_s, total(memory_s) AS memory_s
FROM instruction_cost JOIN machine_loop ON machine_loop.id = loop
JOIN path AS own ON own.id = loop_path
JOIN path AS place ON place.id = CASE WHEN own.line IS NULL THEN own.id ELSE own.line_path END
JOIN function ON function.id = place.function
LEFT JOIN source_file ON source_file.id = place.file
GROUP BY place.function, place.file, place.line, CASE WHEN place.line IS NULL THEN loop END;

CREATE VIEW line_instructions AS
SELECT source_file.path AS file, place.line, total(time_s) AS self_s, sum(scalar_s) AS scalar_s,
       sum(vector_s) AS vector_s, sum(memory_s) AS memory_s
FROM instruction_cost JOIN path AS own ON own.id = instruction_cost.path
JOIN path AS place ON place.id = own.line_path
JOIN source_file ON source_file.id = place.file
GROUP BY place.file, place.line;

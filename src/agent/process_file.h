// A process's raw file, read from outside while the process writes it.
#pragma once

#include "record/process.h"

#include <sys/types.h>

struct process_name {
    uint64_t pid_namespace;
    pid_t pid;
};

// Reads HOST.NAMESPACE.PID.raw, in which the namespace is hexadecimal.
bool process_name_parse(const char *name, struct process_name *out);

// Whether the process is certainly gone. One in another pid namespace never is.
bool process_is_gone(struct process_name name, uint64_t own_pid_namespace);

struct record_head {
    off_t offset; // Of the record in its file.
    uint64_t record;
    struct raw_process process;
};

// Leaves `out` as it is unless a whole page 0 lies at `offset`.
bool record_head_read(int file, off_t offset, struct record_head *out);
// Moves on to the record that follows, or with a zeroed head to the first. Unused pages may lie
// between.
bool record_head_next(int file, struct record_head *head);
// Where the record's own pages end.
off_t record_head_end(const struct record_head *head);
// Brings `head` up to date and moves it on to the file's last record. Start with a zeroed one.
bool record_head_follow(int file, struct record_head *head);

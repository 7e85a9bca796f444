// What /proc says of a process.
#pragma once

#include "record/agent.h"

#include <sys/types.h>

struct proc_stat {
    char name[16];
    bool is_zombie;
    bool is_stopped;
    pid_t parent;
    uint64_t start_ticks;
    int wait_status; // Of a zombie.
};

bool proc_stat_parse(const char *text, struct proc_stat *out);
bool proc_stat_read(pid_t pid, struct proc_stat *out);
// When the process began, on CLOCK_MONOTONIC. It is up to a tick too early.
uint64_t proc_start_ns(const struct proc_stat *stat);

struct proc_status {
    bool has_ended;     // A zombie with no thread left.
    uint64_t rss_bytes; // Both are 0 once the first thread has ended.
    uint64_t peak_rss_bytes;
    uint64_t mapped_bytes; // What would be resident if it touched all of its private memory.
};

struct proc_status proc_status_parse(const char *text);

// The number that follows `key` at the start of a line, as in "oom_kill 2" or "MemTotal: 8 kB".
bool proc_keyed_number(const char *text, const char *key, uint64_t *out);
// A short file of the kernel's, FOLDER/NAME, as a new string. Empty if it cannot be read.
char *proc_read(const char *folder, const char *name);

// The inode of this process's pid namespace, or 0.
uint64_t proc_pid_namespace(void);

// Names this process, for others to ask after.
void owner_init(struct raw_owner *owner, char host[RAW_HOST_BYTES]);

// Whether the process still runs. One that cannot be seen from here, as on another node, counts as
// alive if it gave a sign of life within the last OWNER_SILENCE_S seconds.
enum { OWNER_SILENCE_S = 60 };
bool owner_is_alive(const struct raw_owner *owner, const char host[RAW_HOST_BYTES],
                    uint64_t last_sign_realtime_ns);

bool host_is_this(const char host[RAW_HOST_BYTES]);
void host_name(char out[RAW_HOST_BYTES]);

// The agent's own record (record/agent.h).
#pragma once

#include "agent/page_file.h"
#include "record/agent.h"

struct journal {
    struct page_file file;
    struct raw_agent agent; // Written at each flush.
    uint64_t record;
    struct raw_page polls; // The last page of each table.
    struct raw_page endings;
    VECTOR(struct raw_page) full_pages; // Those not yet written.
};

// Makes the agent's file in the run's folder. Needs deinit even if it fails.
struct error *journal_init(struct journal *journal, const char *folder);
void journal_deinit(struct journal *journal);

void journal_add_poll(struct journal *journal, struct raw_poll poll);
void journal_add_ending(struct journal *journal, struct raw_ending_seen ending);
// Keeps the earliest failure among the node's ranks.
void journal_note_failure(struct journal *journal, uint64_t realtime_ns, int wait_status);
struct error *journal_flush(struct journal *journal);

// Reads the head of any agent's file.
bool journal_read_agent(const char *path, struct raw_agent *out);
// For an agent that takes over from one that was killed.
void journal_mark_finished(const char *path);

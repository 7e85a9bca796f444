// The agent's own record (record/agent.h).
#pragma once

#include "agent/page_file.h"
#include "record/agent.h"

struct ring_page {
    struct raw_page page;
    uint64_t newest_ns;
};

// A table whose old pages are used again. It grows until it holds RAW_RECENT_S seconds.
struct ring {
    VECTOR(struct ring_page) pages;
    size_t current;
    size_t place; // Of the next item in the current page.
};

struct journal {
    struct page_file file;
    struct raw_agent agent; // Written at each flush.
    uint64_t record;
    VECTOR(struct raw_page) last_pages; // Of each table that has items.
    struct ring recent_polls;
    struct ring recent_usages;
    VECTOR(struct raw_page) full_pages; // Those not yet written.
};

// Makes the agent's file in the run's folder. Needs deinit even if it fails.
struct error *journal_init(struct journal *journal, const char *folder);
void journal_deinit(struct journal *journal);

// Seals an item of which no part changes, adds it, and gives its id.
#define JOURNAL_ADD(journal, table, item) journal_add(journal, table, item, sizeof *(item))
uint32_t journal_add(struct journal *journal, enum raw_table table, void *item, size_t bytes);
// These are kept for RAW_RECENT_S seconds.
void journal_add_recent_poll(struct journal *journal, struct raw_poll poll);
void journal_add_recent_usage(struct journal *journal, struct raw_usage usage);
// Keeps the earliest failure among the node's ranks.
void journal_note_failure(struct journal *journal, uint64_t realtime_ns, int wait_status);
struct error *journal_flush(struct journal *journal);

// Reads the head of any agent's file.
bool journal_read_agent(const char *path, struct raw_agent *out);
// For an agent that takes over from one that was killed.
void journal_mark_finished(const char *path);

// An index of the *.raw files in a folder: which records they hold, and where their pages lie.
#pragma once

#include "base/error.h"
#include "base/numbering.h"
#include "merge/merge.h"
#include "record/agent.h"

struct raw_file {
    char *name;
    int read_errno;
    size_t whole_pages;
    size_t garbled_pages;
    bool is_cut;       // It ends within a page.
    bool is_accounted; // A note on one of its records tells of its damage already.
};

struct page_place {
    uint32_t number;
    uint32_t count;
    size_t file;
    uint64_t offset;
};

struct record {
    uint64_t id;
    size_t file;
    VECTOR(struct page_place) pages; // In order, and only the latest copy of each.
    enum raw_table kind;             // RAW_PROCESS, RAW_AGENT, or 0 if its header is lost.
    union {
        struct raw_process process;
        struct raw_agent agent;
    };
    uint64_t sealed_ns;        // The latest moment that a checksum vouches for, or 0.
    VECTOR(uint64_t) lanes_ns; // The moments that its lanes claim to have reached.
};

struct raw_folder {
    const char *path;
    VECTOR(struct raw_file) files;
    struct numbering record_ids;
    VECTOR(struct record) records;
};

// Fails only if the folder cannot be listed, or a page is of a newer version.
struct error *raw_folder_init(struct raw_folder *folder, const char *path,
                              const struct merge_options *options);
void raw_folder_deinit(struct raw_folder *folder);

// A descriptor, or -1.
int raw_folder_open_file(const struct raw_folder *folder, size_t file);
// Reads a page. One that the file ends in keeps the items that are whole. False if it is unusable.
bool page_read(int descriptor, uint64_t offset, struct raw_page *page);

// How many pages it should have beyond those that were found.
size_t record_missing_pages(const struct record *record);

struct error *error_newer_version(const char *folder, const char *file, uint32_t version);

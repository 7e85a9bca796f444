// A raw file that is written page by page through one descriptor, as any file system allows.
// Each page has one place in it, and is written again only when it has changed.
#pragma once

#include "base/error.h"
#include "base/numbering.h"
#include "record/page.h"

#define AUTO_PAGE_FILE AUTO(page_file_deinit)

// How far a record has been copied. Full pages of events never change, and are not read again.
struct record_progress {
    uint32_t page_count;   // But for the first.
    VECTOR(uint32_t) live; // The numbers of those that may still change.
};

struct page_file {
    char *path;
    int descriptor;
    struct numbering places; // By record and page number.
    VECTOR(uint64_t) hashes; // Of what each place holds.
    struct numbering records;
    VECTOR(struct record_progress) progress;
};

// Creates the file, or carries on with the pages that it holds. Needs deinit even if it fails.
struct error *page_file_init(struct page_file *file, const char *path);
void page_file_deinit(struct page_file *file);

struct error *page_file_put(struct page_file *file, const struct raw_page *page);
// Valid until the next call. All progress is forgotten if pages may have been lost.
struct record_progress *page_file_progress(struct page_file *file, uint64_t record);
// Returns once other nodes can read all that was put.
struct error *page_file_sync(struct page_file *file);

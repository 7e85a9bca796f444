// A raw file that is written page by page through one descriptor, as any file system allows.
// Each page has one place in it, and is written again only when it has changed.
#pragma once

#include "base/error.h"
#include "base/numbering.h"
#include "record/page.h"

#define AUTO_PAGE_FILE AUTO(page_file_deinit)

struct page_file {
    char *path;
    int descriptor;
    struct numbering places; // By record and page number.
    VECTOR(uint64_t) hashes; // Of what each place holds.
};

// Creates the file, or carries on with the pages that it holds. Needs deinit even if it fails.
struct error *page_file_init(struct page_file *file, const char *path);
void page_file_deinit(struct page_file *file);

struct error *page_file_put(struct page_file *file, const struct raw_page *page);
// Returns once other nodes can read all that was put.
struct error *page_file_sync(struct page_file *file);

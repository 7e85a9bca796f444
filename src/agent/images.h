// The executables and libraries that a node's processes have mapped. Only a file's own headers say
// where its zeroed data ends: the kernel joins that to any anonymous memory that follows.
#pragma once

#include "agent/journal.h"

// Addresses are as it was linked, and in whole pages.
struct image {
    uint64_t start;
    uint64_t data_start; // Of its first writable segment.
    uint64_t end;        // 0 if the file cannot be read as one.
    uint32_t id;         // In RAW_IMAGES, or 0 if it has no room for a large array.
};

struct images {
    struct numbering paths;
    VECTOR(struct image) all;
};

struct image images_find(struct images *images, const char *path, struct journal *journal);
void images_deinit(struct images *images);

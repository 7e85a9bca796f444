// When to look into the mappings of a process whose heap is recorded. The kernel walks the page
// tables for that, some milliseconds for each GiB, so it is done only at a new height.
#pragma once

#include "agent/images.h"
#include "agent/process_file.h"

// One for each process. A zeroed one has not been polled.
struct survey_subject {
    uint64_t record;
    double need;        // How much a survey would add to what is known; 0 if too little.
    uint64_t rss_bytes; // At the last poll.
    uint64_t steady_heap_bytes;
    uint64_t steady_since_ns;
    uint64_t surveyed_rss_bytes; // The most at any survey.
    uint64_t surveyed_heap_bytes;
};

struct surveyor {
    struct journal *journal;
    struct images images;
    // A limit is all but full. That has an allowance of its own, so that a kill can be explained.
    bool is_urgent;
    uint64_t paid_until_ns[2]; // The surveys so far have used up each allowance until then.
};

void surveyor_init(struct surveyor *surveyor, struct journal *journal);
void surveyor_deinit(struct surveyor *surveyor);
bool surveyor_has_time(const struct surveyor *surveyor);

// Takes in a poll.
void survey_follow(struct survey_subject *subject, const struct record_head *head,
                   uint64_t rss_bytes, uint64_t now_ns);
// Clears the need, even if the process cannot be read.
void survey_take(struct surveyor *surveyor, struct survey_subject *subject, int raw_file,
                 const struct record_head *head);

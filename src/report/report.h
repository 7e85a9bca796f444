// A run as people and programs read it.
#pragma once

#include "store/store.h"

enum report_format {
    REPORT_SUMMARY, // One screen of text, for the end of a run.
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_CSV,
    REPORT_HTML,
};

struct report_options {
    enum report_format format;
    const char *run_path; // How the user names the run, for the commands that a report suggests.
    size_t top;           // Rows in each list; 0 for the format's default.
};

struct error *report_render(struct store *store, const struct report_options *options,
                            struct text *out);

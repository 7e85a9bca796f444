// The tables of an imported run, which is one rank of one process. Ids are those of the run file,
// and 0 means none.
#pragma once

#include "base/numbering.h"
#include "store/store.h"

#define AUTO_BUILDER AUTO(builder_deinit)

enum { DEEPEST_STACK = 10000, THE_PROCESS = 1, THE_THREAD = 1 };

// Up to here, amounts and their sums are exact as doubles.
#define LARGEST_AMOUNT (UINT64_C(1) << 53)

struct built_frame {
    uint32_t function;
    uint32_t file;
    uint32_t line;
    uint32_t is_inlined;
};

struct built_path {
    struct built_frame frame;
    uint32_t depth;
    uint32_t line_path;
    bool line_is_users;
};

struct builder {
    struct store *store;
    bool keeps_own_lines; // A cost is never given to the line of a caller.
    // What the file tells of the run. A zero is for what it does not.
    char *command;
    uint64_t pid;
    double wall_s;
    double rate_hz;
    double peak_rss_bytes;
    const char *tick; // What the times of its snapshots count.
    bool is_cut_short;
    const char *tool; // If it is another than the one that the format is named after.
    // The rest is private.
    struct numbering module_keys, function_keys, file_keys, path_keys;
    VECTOR(bool) module_is_system;
    VECTOR(bool) file_is_system;
    VECTOR(struct built_path) paths;
};

void builder_deinit(struct builder *builder);

// `module` is NULL where it is not known.
uint32_t builder_function(struct builder *builder, const char *name, const char *module);
// The same for a frame, whose `file` may be NULL too.
struct built_frame builder_frame(struct builder *builder, const char *function, const char *module,
                                 const char *file, uint64_t line);
// From "NAME (FILE:LINE)", "NAME (in MODULE)" or a mere name. Changes the label.
struct built_frame builder_labelled_frame(struct builder *builder, char *label);
// Moves `*path` on to the frame under it.
struct error *builder_descend(struct builder *builder, uint32_t *path, struct built_frame frame);
const struct built_path *builder_path(const struct builder *builder, uint32_t path);

void builder_set_command(struct builder *builder, const char *command);
// Tells of something that the run lacks.
PRINTF_LIKE(2) void builder_note(struct builder *builder, const char *format, ...);
// Writes the rows of the run itself.
void builder_finish(struct builder *builder, const char *mode, const char *tool, const char *file);

// Which file a name or a descriptor stands for, as a text's id. All keep errno.
#pragma once

#include <stdint.h>

// `path` is as openat takes it, with AT_FDCWD for the working folder. It may be a bad pointer.
// Only for a thread whose calls are measured (CALL_IS_WANTED).
uint32_t files_named(int folder, const char *path);
uint32_t files_behind(int descriptor);

// 0 means that it is to be looked up when it is next used.
void files_set(int descriptor, uint32_t file);
void files_forget_range(unsigned first, unsigned last);

// Begins with no descriptor known, for a new record.
void files_start(void);

// Folders of plain files.
#pragma once

#include "base/error.h"

#include <dirent.h>
#include <stdbool.h>

#define AUTO_DIR AUTO(folder_release)

void folder_release(DIR **folder);
// The next name that ends in `suffix`, leaving out "." and "..". NULL at the end, or if `folder`
// is.
const char *folder_next(DIR *folder, const char *suffix);
// Removes the folder and the files in it, but nothing that lies deeper.
struct error *folder_remove(const char *path);
// The same, but other files stay, and then so does the folder.
struct error *folder_remove_if(const char *path, bool (*is_wanted)(const char *name));

bool path_is_folder(const char *path);
// Whether anything has this name, be it a link that leads nowhere.
bool path_exists(const char *path);
bool path_has_suffix(const char *path, const char *suffix);
// The folder that holds `path`, for the caller to free.
char *path_parent(const char *path);

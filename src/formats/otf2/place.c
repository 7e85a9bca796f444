#include "formats/otf2/place.h"

#include "base/file.h"
#include "base/folder.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_ANCHOR = 4096 };

// Readers start from the anchor, so it comes last.
static const char *const endings[] = {"", ".def", ".otf2"};

static char *path_in(const char *folder, const struct otf2_place *place, const char *ending)
{
    if (strcmp(folder, ".") == 0)
        return string_format("%s%s", place->name, ending);
    return string_format("%s%s%s%s", folder, path_has_suffix(folder, "/") ? "" : "/", place->name,
                         ending);
}

static bool is_of_a_location(const char *name)
{
    return fnmatch("+([0-9]).@(evt|def)", name, FNM_EXTMATCH) == 0;
}

// Its creator is one of the strings in an anchor file.
static bool is_our_anchor(const char *path)
{
    static const char creator[] = "\0" OTF2_PLACE_CREATOR;
    AUTO_TEXT struct text anchor = {0};
    AUTO_ERROR struct error *error = file_read(path, LONGEST_ANCHOR, &anchor);
    return !error && memmem(text_string(&anchor), anchor.length, creator, sizeof creator - 1);
}

static bool holds_only_locations(const char *path)
{
    struct stat status;
    AUTO_DIR DIR *folder = opendir(path);
    for (const char *name; (name = folder_next(folder, ""));)
        if (!is_of_a_location(name))
            return false;
    return folder && lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct error *check_names(const struct otf2_place *place)
{
    bool is_ours = is_our_anchor(place->anchor);
    for (size_t n = 0; n < COUNT_OF(endings); n++) {
        AUTO_FREE char *path = path_in(place->folder, place, endings[n]);
        if (path_exists(path) && !(is_ours && (*endings[n] || holds_only_locations(path))))
            return error_new("the archive %s needs the name %s, and what is there is not just an "
                             "earlier export. Choose another name with -o, such as a new folder's",
                             place->anchor, path);
    }
    return NULL;
}

struct error *otf2_place_prepare(struct otf2_place *place, const char *path)
{
    const char *last = path_last_part(path);
    bool is_anchor = fnmatch("[!.]*.otf2", last, 0) == 0 && !path_is_folder(path);
    place->folder = is_anchor ? path_parent(path) : string_copy(path);
    place->name = is_anchor ? string_format("%.*s", (int)(strrchr(last, '.') - last), last)
                            : string_copy("traces");
    place->anchor = path_in(place->folder, place, ".otf2");
    if (!path_is_folder(place->folder)) {
        if (mkdir(place->folder, 0777) != 0)
            return error_remedy(error_errno("cannot make the folder %s", place->folder),
                                "Choose another name with -o");
        place->has_made_folder = true;
    }
    TRY(check_names(place));
    AUTO_FREE char *partial = path_in(place->folder, place, ".partial-XXXXXX");
    if (!mkdtemp(partial))
        return error_errno("cannot write in %s", place->folder);
    place->partial_folder = TAKE(partial);
    return NULL;
}

struct error *otf2_place_finish(struct otf2_place *place)
{
    TRY(check_names(place));
    AUTO_FREE char *earlier = path_in(place->folder, place, "");
    if (path_exists(earlier))
        TRY(folder_remove_if(earlier, is_of_a_location));
    for (size_t n = 0; n < COUNT_OF(endings); n++) {
        AUTO_FREE char *from = path_in(place->partial_folder, place, endings[n]);
        AUTO_FREE char *to = path_in(place->folder, place, endings[n]);
        if (rename(from, to) != 0)
            return error_errno("cannot write %s", to);
    }
    place->has_made_folder = false;
    return NULL;
}

void otf2_place_deinit(struct otf2_place *place)
{
    if (place->partial_folder) {
        AUTO_FREE char *locations = path_in(place->partial_folder, place, "");
        error_destroy(folder_remove(locations));
        error_destroy(folder_remove(place->partial_folder));
    }
    if (place->has_made_folder)
        rmdir(place->folder);
    free(place->folder);
    free(place->name);
    free(place->anchor);
    free(place->partial_folder);
}

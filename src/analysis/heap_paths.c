// Which frame of a call path answers for an allocation, and which frames are mere plumbing.
#include "analysis/heap.h"
#include "base/file.h"
#include "store/naming.h"

#include <strings.h>

enum function_trait {
    ALLOCATES = 1,   // operator new, or the allocator itself.
    IS_STANDARD = 2, // The C++ library's containers and the like.
    IS_VAGUE = 4,    // It has no name, or one such as xmalloc.
    IS_LOADER = 8,
    IS_MPI = 16,
    HANDS_OVER = 32, // What it allocates is its caller's to free.
};

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool begins_with(const char *name, const char *const *starts)
{
    for (; *starts; starts++)
        if (strncmp(name, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

static bool contains(const char *name, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(name, *parts))
            return true;
    return false;
}

static bool hands_over(const char *name)
{
    if (begins_with(name, ANY_OF("_gfortran_")))
        return !contains(name, ANY_OF("_st_", "_transfer_", "_set_", "_random", "_caf_"));
    return contains(name,
                    ANY_OF("strdup", "strndup", "wcsdup", "asprintf", "getline", "getdelim",
                           "realpath", "canonicalize_file", "getcwd", "current_dir_name", "fopen",
                           "fdopen", "popen", "opendir", "scandir", "memstream", "getaddrinfo",
                           "regcomp", "backtrace_symbols", "cxa_demangle", "MPI_Alloc_mem"));
}

static unsigned traits_of_library(const char *name, const char *module)
{
    unsigned traits = hands_over(name) ? HANDS_OVER : 0;
    if (strncasecmp(name + (*name == 'P' || *name == 'p'), "mpi_", strlen("mpi_")) == 0)
        traits |= IS_MPI;
    if (begins_with(module, ANY_OF("ld-", "ld64")))
        traits |= IS_LOADER;
    if (begins_with(name, ANY_OF("reallocarray", "__libc_reallocarray")))
        traits |= ALLOCATES;
    if (strstr(name, "+0x") && begins_with(module, ANY_OF("libstdc++", "libc++")))
        traits |= IS_STANDARD;
    return traits;
}

static unsigned traits_of_name(const char *name)
{
    enum naming naming = naming_of(name);
    // These two set up the library's own state.
    if (naming == NAMING_STANDARD)
        return begins_with(name, ANY_OF("std::ios_base::", "std::locale::")) ? 0 : IS_STANDARD;
    return naming == NAMING_VAGUE ? IS_VAGUE : 0;
}

static unsigned traits_of(const struct function *function)
{
    if (!function->module)
        return 0;
    const char *name = function->name, *module = path_last_part(function->module);
    if (begins_with(name, ANY_OF("operator new")) ||
        begins_with(module, ANY_OF("libjemalloc", "libtcmalloc", "libmimalloc", "libtbbmalloc")))
        return ALLOCATES;
    return traits_of_name(name) | (function->is_system ? traits_of_library(name, module) : 0);
}

// How well a frame would name an allocation. Of equals, the innermost does.
enum grade { GRADE_NONE, GRADE_LIBRARY, GRADE_VAGUE, GRADE_FUNCTION, GRADE_LINE };

// What a path passes on to its callees.
struct descent {
    uint32_t outside_plumbing; // The innermost frame that is none.
    uint8_t grade;             // Of the frame that names it.
    bool is_taken_over;        // By MPI or the loader: whatever they call is working for them.
    bool is_handed_over;       // By the outermost of the library's frames at its end.
};

struct frame_kind {
    unsigned traits;
    bool is_users_line;
    bool is_plumbing;
};

static struct frame_kind kind_of(const struct profile *profile, const struct path *path,
                                 unsigned traits)
{
    bool in_system_file = profile->source_files.items[path->file].is_system;
    bool is_header = in_system_file && !profile->functions.items[path->function].is_system;
    bool is_users_line = path->file && !in_system_file && !(traits & ALLOCATES);
    return (struct frame_kind){traits, is_users_line,
                               !is_users_line && (is_header || traits & (ALLOCATES | IS_STANDARD))};
}

static enum grade grade_of(struct frame_kind kind, const struct heap_path *path)
{
    if (kind.is_users_line)
        return GRADE_LINE;
    if (path->is_own)
        return path->is_vague ? GRADE_VAGUE : GRADE_FUNCTION;
    return kind.traits & ALLOCATES ? GRADE_NONE : GRADE_LIBRARY;
}

static void descend(const struct profile *profile, uint32_t at, struct frame_kind kind,
                    struct heap_path *paths, struct descent *descents)
{
    const struct path *frame = &profile->paths.items[at];
    const struct heap_path *caller = &paths[frame->parent];
    struct heap_path *path = &paths[at];
    struct descent descent = descents[frame->parent];
    descent.is_taken_over =
        !kind.is_users_line && (descent.is_taken_over || kind.traits & (IS_MPI | IS_LOADER));
    descent.outside_plumbing = kind.is_plumbing ? descent.outside_plumbing : at;
    descent.is_handed_over = caller->is_own ? kind.traits & HANDS_OVER : descent.is_handed_over;
    path->is_own =
        kind.is_users_line || (frame->is_own && !kind.is_plumbing && !descent.is_taken_over);
    path->is_loading = frame->parent ? caller->is_loading : kind.traits & IS_LOADER;
    path->is_vague = kind.traits & (IS_VAGUE | ALLOCATES);
    path->site = paths[descent.outside_plumbing].is_own ? descent.outside_plumbing : at;
    bool is_mark = !profile->functions.items[frame->function].module;
    path->is_kept =
        is_mark ? caller->is_kept : !paths[path->site].is_own && !descent.is_handed_over;
    enum grade grade = grade_of(kind, path);
    if (grade >= descent.grade) {
        descent.grade = grade;
        path->named = at;
    } else {
        path->named = caller->named;
        path->entry = caller->entry ? caller->entry : at;
    }
    path->has_line = descent.grade == GRADE_LINE;
    descents[at] = descent;
}

struct heap_path *heap_paths_of(const struct profile *profile)
{
    AUTO_FREE unsigned *traits = memory_zeroed(profile->functions.count, sizeof *traits);
    for (size_t i = 0; i < profile->functions.count; i++)
        traits[i] = traits_of(&profile->functions.items[i]);
    struct heap_path *paths = memory_zeroed(profile->paths.count, sizeof *paths);
    AUTO_FREE struct descent *descents = memory_zeroed(profile->paths.count, sizeof *descents);
    for (uint32_t at = 1; at < profile->paths.count; at++) {
        const struct path *path = &profile->paths.items[at];
        descend(profile, at, kind_of(profile, path, traits[path->function]), paths, descents);
    }
    return paths;
}

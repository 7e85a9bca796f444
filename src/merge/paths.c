#include "merge/paths.h"

#define SQL_ID(id) ((id) ? SQL_INTEGER(id) : SQL_NULL)

void paths_deinit(struct paths *paths)
{
    modules_deinit(&paths->modules);
    sources_deinit(&paths->sources);
    numbering_deinit(&paths->function_keys);
    numbering_deinit(&paths->address_keys);
    numbering_deinit(&paths->path_keys);
    free(paths->functions.items);
    free(paths->sites.items);
    free(paths->places.items);
    free(paths->all.items);
}

static uint32_t function_id(struct paths *paths, const char *name, struct function function)
{
    AUTO_FREE char *key = string_format("%u %s", function.module, name);
    size_t n = numbering_add_string(&paths->function_keys, key);
    if (n == paths->functions.count) {
        *VECTOR_ADD(&paths->functions) = function;
        STORE_RUN(paths->store, "INSERT INTO function VALUES(?, ?, ?)", SQL_INTEGER(n + 1),
                  SQL_TEXT(name), SQL_ID(function.module));
    }
    return n + 1;
}

static struct path path_under(const struct paths *paths, uint32_t parent, const struct place *place,
                              uint32_t id)
{
    struct path path = parent ? paths->all.items[parent - 1] : (struct path){0};
    bool is_users = place->file && !paths->sources.files.items[place->file - 1].is_system;
    if (place->file && (is_users || !path.line_is_users)) {
        path.line_path = id;
        path.line_is_users = is_users;
    }
    uint32_t module = paths->functions.items[place->function - 1].module;
    path.function = place->function;
    if (module && !paths->modules.all.items[module - 1].is_run_time)
        path.own_function = place->function;
    return path;
}

static uint32_t path_id(struct paths *paths, uint32_t parent, const struct place *place)
{
    struct {
        uint32_t parent;
        struct place place;
    } key = {parent, *place};
    size_t n = numbering_add(&paths->path_keys, &key, sizeof key);
    if (n == paths->all.count) {
        struct path path = path_under(paths, parent, place, n + 1);
        *VECTOR_ADD(&paths->all) = path;
        STORE_RUN(paths->store, "INSERT INTO path VALUES(?, ?, ?, ?, ?, ?, ?)", SQL_INTEGER(n + 1),
                  SQL_ID(parent), SQL_INTEGER(place->function), SQL_ID(place->file),
                  SQL_ID(place->line), SQL_INTEGER(place->is_inlined), SQL_ID(path.line_path));
    }
    return n + 1;
}

static struct site resolve(struct paths *paths, uint32_t module_id, uint64_t address)
{
    struct module *module = &paths->modules.all.items[module_id - 1];
    AUTO(frames_deinit) struct frames frames = module_frames(module, address);
    struct function function = {module_id, frames.is_unnamed, frames.lacks_dwarf};
    struct site site = {paths->places.count, frames.all.count};
    VECTOR_EACH (frame, &frames.all) {
        struct place place = {
            function_id(paths, frame->function, function),
            .line = frame->line,
            .is_inlined = frame != frames.all.items,
        };
        if (frame->file)
            place.file = sources_add_line(&paths->sources, frame->file, frame->line,
                                          module->is_run_time, binary_modified_ns(module->binary));
        *VECTOR_ADD(&paths->places) = place;
    }
    return site;
}

int64_t paths_add_address(struct paths *paths, int64_t parent, int64_t module, uint64_t address)
{
    if (paths->modules.all.items[module - 1].raw.is_runtime)
        return parent;
    uint64_t key[] = {module, address};
    size_t n = numbering_add(&paths->address_keys, key, sizeof key);
    if (n == paths->sites.count)
        *VECTOR_ADD(&paths->sites) = resolve(paths, module, address);
    struct site site = paths->sites.items[n];
    for (size_t i = 0; i < site.count; i++)
        parent = path_id(paths, parent, &paths->places.items[site.first + i]);
    return parent;
}

int64_t paths_add_name(struct paths *paths, int64_t parent, const char *name)
{
    struct place place = {.function = function_id(paths, name, (struct function){0})};
    return path_id(paths, parent, &place);
}

void paths_add_compute(struct paths *paths, int64_t id, double time_s)
{
    const struct path *path = &paths->all.items[id - 1];
    const struct function *function = &paths->functions.items[path->function - 1];
    // Time in a named function of the C library or MPI needs only the line that called it.
    if (!function->is_unnamed && !path->own_function)
        return;
    bool is_unnamed = function->is_unnamed;
    if (!is_unnamed)
        function = &paths->functions.items[path->own_function - 1];
    struct module *module = &paths->modules.all.items[function->module - 1];
    module->unlined_s += function->lacks_dwarf ? time_s : 0;
    module->unnamed_s += is_unnamed ? time_s : 0;
}

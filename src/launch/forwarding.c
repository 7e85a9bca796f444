#include "launch/forwarding.h"

#include "base/file.h"
#include "base/folder.h"
#include "launch/command.h"
#include "record/settings.h"

#include <regex.h>

#define PRELOAD "LD_PRELOAD"
#define ENV_LIST "mca_base_env_list"

enum { LONGEST_SETTINGS_BYTES = 1 << 20 };

struct forwarding {
    const char *file;
    const char *entry;
    const char *names[4]; // The variables to forward, and a NULL.
    struct command command;
    struct word_list given; // The user's words, as they are changed.
    struct word_list added; // Options to put at the start of each part.
};

void word_list_deinit(struct word_list *list)
{
    VECTOR_EACH (word, &list->words)
        free(*word);
    free(list->words.items);
}

static void add_word(struct word_list *list, const char *word)
{
    *VECTOR_ADD(&list->words) = word ? string_copy(word) : NULL;
}

static void replace(char **word, char *with)
{
    free(*word);
    *word = with;
}

// Whether the word is this option, with one dash or two.
static bool is_option(const char *word, const char *name)
{
    return strcmp(word + strspn(word, "-"), name) == 0;
}

static char *with_runtime(const struct forwarding *forwarding, const char *libraries)
{
    return strstr(libraries, RUNTIME_FILE) ? string_copy(libraries)
                                           : string_format("%s:%s", libraries, forwarding->entry);
}

// A list of NAME and NAME=VALUE, with the runtime's variables in it. A user's own LD_PRELOAD stays.
static char *completed(const struct forwarding *forwarding, const char *list, const char *separator)
{
    struct text out = {0};
    AUTO_FREE char *copy = string_copy(list);
    for (const char *const *name = forwarding->names; *name; name++)
        text_addf(&out, "%s%s", out.length ? separator : "", *name);
    for (char *rest = copy, *item; (item = strsep(&rest, separator));) {
        bool is_preload = strncmp(item, PRELOAD "=", sizeof PRELOAD) == 0;
        AUTO_FREE char *kept = is_preload ? with_runtime(forwarding, item) : string_copy(item);
        if (*kept)
            text_addf(&out, "%s%s", separator, kept);
    }
    return text_take(&out);
}

// After `option`, mends both "LD_PRELOAD=VALUE" and, with `may_be_two`, "LD_PRELOAD VALUE".
static void mend_preloads(struct forwarding *forwarding, const char *option, bool may_be_two)
{
    VECTOR_EACH (place, &forwarding->command.options) {
        char **word = &forwarding->given.words.items[*place];
        if (!is_option(*word, option) || !word[1])
            continue;
        if (strncmp(word[1], PRELOAD "=", sizeof PRELOAD) == 0)
            replace(&word[1], with_runtime(forwarding, word[1]));
        else if (may_be_two && strcmp(word[1], PRELOAD) == 0 && word[2])
            replace(&word[2], with_runtime(forwarding, word[2]));
    }
}

// The value of mca_base_env_list in a file of Open MPI's parameters, or NULL.
static char *env_list_in(const char *path)
{
    AUTO_TEXT struct text contents = {0};
    AUTO_ERROR struct error *error = file_read(path, LONGEST_SETTINGS_BYTES, &contents);
    AUTO(regfree) regex_t pattern;
    regmatch_t found[3];
    regcomp(&pattern, "^[ \t]*(--?mca[ \t]+)?" ENV_LIST "[ \t=]+\"?([^\"\r\n]*[^\"\r\n \t])",
            REG_EXTENDED | REG_NEWLINE);
    if (error || regexec(&pattern, text_string(&contents), COUNT_OF(found), found, 0))
        return NULL;
    return string_format("%.*s", (int)(found[2].rm_eo - found[2].rm_so),
                         contents.bytes + found[2].rm_so);
}

static char *configured_env_list(const struct forwarding *forwarding)
{
    const char *set = getenv("OMPI_MCA_" ENV_LIST), *home = getenv("HOME");
    char *list = set ? string_copy(set) : NULL;
    VECTOR_EACH (place, &forwarding->command.options) {
        char **word = &forwarding->given.words.items[*place];
        if (!list && word[1] && (is_option(*word, "tune") || is_option(*word, "am")))
            list = env_list_in(word[1]);
    }
    AUTO_FREE char *bin = path_parent(forwarding->file);
    AUTO_FREE char *users = string_format("%s/.openmpi/mca-params.conf", home ? home : "");
    AUTO_FREE char *sites = string_format("%s/../etc/openmpi-mca-params.conf", bin);
    const char *paths[] = {users, sites,
                           strcmp(bin, "/usr/bin") ? "" : "/etc/openmpi/openmpi-mca-params.conf"};
    for (size_t i = 0; !list && i < COUNT_OF(paths); i++)
        list = env_list_in(paths[i]);
    return list;
}

// Open MPI refuses -x together with mca_base_env_list, so whichever the user has is the one to use.
static void arrange_open_mpi(struct forwarding *forwarding)
{
    const char *separator = getenv("OMPI_MCA_" ENV_LIST "_delimiter");
    separator = separator && *separator ? separator : ";";
    bool has_list = false;
    VECTOR_EACH (place, &forwarding->command.options) {
        char **word = &forwarding->given.words.items[*place];
        if (path_has_suffix(*word, "mca") && word[1] && !strcmp(word[1], ENV_LIST) && word[2]) {
            replace(&word[2], completed(forwarding, word[2], separator));
            has_list = true;
        }
    }
    AUTO_FREE char *configured = has_list ? NULL : configured_env_list(forwarding);
    AUTO_FREE char *list = configured ? completed(forwarding, configured, separator) : NULL;
    if (list)
        setenv("OMPI_MCA_" ENV_LIST, list, true);
    for (const char *const *name = forwarding->names; *name && !has_list && !list; name++) {
        add_word(&forwarding->added, "-x");
        add_word(&forwarding->added, *name);
    }
    mend_preloads(forwarding, "x", false);
}

// Hydra forwards everything unless it is told not to, and what -genv names in any case.
static void arrange_hydra(struct forwarding *forwarding)
{
    for (const char *const *name = forwarding->names; *name; name++) {
        add_word(&forwarding->added, "-genv");
        add_word(&forwarding->added, *name);
        add_word(&forwarding->added, getenv(*name) ? getenv(*name) : "");
    }
    forwarding->command.parts.count = 1; // These options are global.
    mend_preloads(forwarding, "genv", true);
    mend_preloads(forwarding, "env", true);
}

static char *completed_export(const struct forwarding *forwarding, const char *list)
{
    if (strcasecmp(list, "ALL") == 0)
        return string_copy(list);
    return completed(forwarding, strcasecmp(list, "NONE") ? list : "", ",");
}

static void arrange_srun(struct forwarding *forwarding)
{
    static const char *const variables[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};
    static const char joined[] = "--export=";
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        AUTO_FREE char *list =
            getenv(variables[i]) ? completed_export(forwarding, getenv(variables[i])) : NULL;
        if (list)
            setenv(variables[i], list, true);
    }
    VECTOR_EACH (place, &forwarding->command.options) {
        char **word = &forwarding->given.words.items[*place];
        if (strcmp(*word, "--export") == 0 && word[1]) {
            replace(&word[1], completed_export(forwarding, word[1]));
        } else if (strncmp(*word, joined, sizeof joined - 1) == 0) {
            AUTO_FREE char *list = completed_export(forwarding, *word + sizeof joined - 1);
            replace(word, string_format("%s%s", joined, list));
        }
    }
}

void forwarding_arrange(const char *file, const char *entry, char *const *words,
                        struct word_list *out)
{
    static void (*const arrangers[])(struct forwarding *) = {[LAUNCHER_OPEN_MPI] = arrange_open_mpi,
                                                             [LAUNCHER_HYDRA] = arrange_hydra,
                                                             [LAUNCHER_SRUN] = arrange_srun};
    struct forwarding forwarding = {
        file, entry,
        .names = {PRELOAD, SETTINGS_VARIABLE, strchr(entry, '/') ? NULL : "LD_LIBRARY_PATH"}};
    command_init(&forwarding.command, words);
    do
        add_word(&forwarding.given, *words);
    while (*words++);
    enum launcher_family family = launcher_family_of(path_last_part(file));
    bool only_asks = !forwarding.command.programs.count && forwarding.given.words.count <= 3;
    // As in `mpirun --version`, which may have to be the only option.
    if (family != LAUNCHER_OTHER && forwarding.command.parts.count && !only_asks)
        arrangers[family](&forwarding);
    size_t part = 0;
    for (size_t i = 0; i < forwarding.given.words.count; i++) {
        add_word(out, forwarding.given.words.items[i]);
        if (part == forwarding.command.parts.count || forwarding.command.parts.items[part] != i)
            continue;
        part++;
        VECTOR_EACH (word, &forwarding.added.words)
            add_word(out, *word);
    }
    command_deinit(&forwarding.command);
    word_list_deinit(&forwarding.given);
    word_list_deinit(&forwarding.added);
}

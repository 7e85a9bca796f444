#include "runtime/launcher.h"

#include "record/launchers.h"
#include "record/words.h"
#include "runtime/sys.h"

#include <limits.h>
#include <string.h>

// Takes the mark out of the environment, so that the ranks do not see it.
static bool take_mark(char **environment)
{
    const char *value = environment_value(environment, READIED_VARIABLE);
    if (!value)
        return false;
    while (*environment != value - sizeof READIED_VARIABLE)
        environment++;
    for (; *environment; environment++)
        environment[0] = environment[1];
    return true;
}

void launcher_ready(const struct settings *settings, int argc, char **argv, char **environment)
{
    char file[PATH_MAX];
    if (take_mark(environment) || !sys_read_link("/proc/self/exe", file, sizeof file) ||
        launcher_family_of(words_last_part(file), words_last_part(argv[0])) == LAUNCHER_OTHER)
        return;
    const char *words[argc + 4];
    words[0] = settings->assay;
    words[1] = BEFORE_LAUNCHER;
    words[2] = file;
    memcpy(words + 3, argv, (argc + 1) * sizeof *argv);
    SYS(execve, settings->assay, words, environment);
}

#include "runtime/launcher.h"

#include "record/launchers.h"
#include "record/words.h"
#include "runtime/sys.h"

#include <limits.h>
#include <string.h>

static bool is_ready(char **environment)
{
    const char *value = environment_value(environment, READIED_VARIABLE);
    uint64_t pid = 0;
    return value && words_read_number(&value, &pid) && (long)pid == SYS(getpid);
}

void launcher_ready(const struct settings *settings, int argc, char **argv, char **environment)
{
    char file[PATH_MAX];
    if (is_ready(environment) || !sys_read_link("/proc/self/exe", file, sizeof file) ||
        launcher_family_of(words_last_part(file)) == LAUNCHER_OTHER)
        return;
    const char *words[argc + 4];
    words[0] = settings->assay;
    words[1] = BEFORE_LAUNCHER;
    words[2] = file;
    memcpy(words + 3, argv, (argc + 1) * sizeof *argv);
    SYS(execve, settings->assay, words, environment);
}

#include "launch/descriptors.h"

#include "base/file.h"
#include "base/folder.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

void descriptors_close_inherited(bool even_stderr)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    if (even_stderr)
        dup2(nothing, STDERR_FILENO);
    AUTO_DIR DIR *folder = opendir("/proc/self/fd");
    for (const char *name; (name = folder_next(folder, ""));) {
        int descriptor = (int)strtol(name, NULL, 10);
        if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
            close(descriptor);
    }
}

void descriptors_raise_limit(void)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit)) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

// A program that is about to be replaced closes its record, and passes the runtime on.
#include "runtime/lane.h"
#include "runtime/preload.h"
#include "runtime/process.h"
#include "runtime/sys.h"
#include "runtime/texts.h"
#include "runtime/thread.h"

#include <stdarg.h>
#include <unistd.h>

static struct raw_process *before_exec(word path)
{
    struct raw_process *process = recording_own_process();
    struct lane *lane = this_thread.lane;
    if (process && lane) {
        sampler_stop(lane); // Its signal would kill a program that has no handler for it.
        process->exec_path = sys_peek_string(lane->name, path, sizeof lane->name)
                                 ? texts_add_if_room(lane->name)
                                 : 0;
    }
    return process_end(RAW_ENDING_EXEC, 0);
}

static void after_failed_exec(struct raw_process *process)
{
    if (process && process->ending == RAW_ENDING_EXEC)
        process->ending = RAW_ENDING_NONE;
    if (process && this_thread.lane)
        sampler_start(this_thread.lane);
}

#define WRAP_EXEC(name, path, environment)                                \
    WRAPPER(int, name, SIX_WORDS)                                         \
    {                                                                     \
        struct raw_process *process = before_exec(path);                  \
        char *room[preload_room((char **)(environment))];                 \
        (environment) = (word)preload_keep((char **)(environment), room); \
        int result = FORWARD(int, name, SIX_ARGUMENTS);                   \
        after_failed_exec(process);                                       \
        return result;                                                    \
    }

WRAP_EXEC(execve, a, c)
WRAP_EXEC(execvpe, a, c)
WRAP_EXEC(execveat, b, d)
WRAP_EXEC(fexecve, 0, c)

// Only the form that takes an environment can be given a mended one.
#define WRAP_EXEC_HERE(name, form_with_environment)             \
    WRAPPER(int, name, SIX_WORDS)                               \
    {                                                           \
        c = (word)environ;                                      \
        if (preload_room(environ) > 1)                          \
            return wrap_##form_with_environment(SIX_ARGUMENTS); \
        struct raw_process *process = before_exec(a);           \
        int result = FORWARD(int, name, a, b);                  \
        after_failed_exec(process);                             \
        return result;                                          \
    }

WRAP_EXEC_HERE(execv, execve)
WRAP_EXEC_HERE(execvp, execvpe)

static size_t count_words(const char *first, va_list rest)
{
    size_t count = 0;
    for (const char *next = first; next; next = va_arg(rest, const char *))
        count++;
    return count;
}

// The forms that take a list cannot be forwarded as they are, so they become the ones above.
#define WRAP_EXEC_LIST(name, vector_form, environment)                                  \
    WRAPPER(int, name, const char *path, const char *first, ...)                        \
    {                                                                                   \
        va_list rest;                                                                   \
        va_start(rest, first);                                                          \
        size_t count = count_words(first, rest);                                        \
        va_end(rest);                                                                   \
        const char *words[count + 1];                                                   \
        va_start(rest, first);                                                          \
        for (size_t i = 0; i <= count; i++)                                             \
            words[i] = i ? va_arg(rest, const char *) : first;                          \
        int result = wrap_##vector_form((word)path, (word)words, environment, 0, 0, 0); \
        va_end(rest);                                                                   \
        return result;                                                                  \
    }

WRAP_EXEC_LIST(execl, execv, 0)
WRAP_EXEC_LIST(execlp, execvp, 0)
WRAP_EXEC_LIST(execle, execve, va_arg(rest, word))

#define WRAP_SPAWN(name)                          \
    WRAPPER(int, name, SIX_WORDS)                 \
    {                                             \
        char *room[preload_room((char **)f)];     \
        f = (word)preload_keep((char **)f, room); \
        return FORWARD(int, name, SIX_ARGUMENTS); \
    }

WRAP_SPAWN(posix_spawn)
WRAP_SPAWN(posix_spawnp)

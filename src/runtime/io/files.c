#include "runtime/io/files.h"

#include "record/words.h"
#include "runtime/lane.h"
#include "runtime/sys.h"
#include "runtime/texts.h"
#include "runtime/thread.h"

#include <fcntl.h>
#include <string.h>

enum { MOST_DESCRIPTORS = 1 << 16 }; // A higher one is looked up at each use.

static uint32_t *files;
static unsigned highest_known;

void files_start(void)
{
    if (!files)
        files = sys_map(MOST_DESCRIPTORS * sizeof *files);
    files_forget_range(0, highest_known);
}

void files_set(int descriptor, uint32_t file)
{
    unsigned place = descriptor, highest = __atomic_load_n(&highest_known, __ATOMIC_RELAXED);
    if (!files || this_thread.is_vfork_child || place >= MOST_DESCRIPTORS ||
        (!file && place > highest))
        return;
    while (place > highest && !__atomic_compare_exchange_n(&highest_known, &highest, place, true,
                                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    __atomic_store_n(&files[place], file, __ATOMIC_RELAXED);
}

void files_forget_range(unsigned first, unsigned last)
{
    for (unsigned place = first; place <= last && place <= highest_known; place++)
        files_set((int)place, 0);
}

static bool read_descriptor_link(int descriptor, char *out, size_t capacity)
{
    char link[48];
    struct words words = words_over(link, sizeof link);
    words_add(&words, "/proc/thread-self/fd/");
    words_add_number(&words, descriptor);
    return descriptor >= 0 && sys_read_link(link, out, capacity);
}

static const char *name_of_descriptor(int descriptor, const char *unused, char buffer[PATH_MAX])
{
    static const char *const standard[] = {"<stdin>", "<stdout>", "<stderr>"};
    (void)unused;
    if (!read_descriptor_link(descriptor, buffer, PATH_MAX))
        return NULL;
    if (descriptor <= 2 &&
        (*buffer != '/' || words_begin(buffer, "/dev/pts/") || words_begin(buffer, "/dev/tty")))
        return standard[descriptor];
    if (*buffer == '/')
        return buffer;
    return words_begin(buffer, "pipe:")     ? "<pipe>"
           : words_begin(buffer, "socket:") ? "<socket>"
                                            : "<event>";
}

// Drops empty and "." parts. A ".." stays, since what comes before it may be a link.
static void tidy(char *path)
{
    char *out = path;
    for (const char *in = path; *in; in++) {
        bool is_dot = in[0] == '/' && in[1] == '.' && (in[2] == '/' || !in[2]);
        if (is_dot)
            in++;
        else if (in[0] != '/' || (in[1] != '/' && in[1]))
            *out++ = *in;
    }
    if (out == path)
        *out++ = '/';
    *out = '\0';
}

static const char *name_of_path(int folder, const char *path, char buffer[PATH_MAX])
{
    if (!sys_peek_string(buffer, (uintptr_t)path, PATH_MAX))
        return NULL;
    if (!*buffer && folder != AT_FDCWD) // AT_EMPTY_PATH
        return name_of_descriptor(folder, NULL, buffer);
    if (*buffer != '/') {
        size_t room = PATH_MAX / 2;
        if (folder == AT_FDCWD ? SYS(getcwd, buffer, room) < 0
                               : !read_descriptor_link(folder, buffer, room))
            *buffer = '\0';
        struct words rest = words_over(buffer + strlen(buffer), room);
        words_add(&rest, rest.bytes == buffer ? "<unknown folder>/" : "/");
        words_add(&rest, path);
    }
    tidy(buffer);
    return buffer;
}

// The name is built in the lane, to spare the program's stack.
static uint32_t intern(const char *(*name_of)(int, const char *, char *), int descriptor,
                       const char *path)
{
    struct lane *lane = lane_if_live(this_thread.lane);
    if (!lane)
        return 0;
    for (;;) {
        uint32_t uses = ++lane->name_uses;
        SIGNAL_FENCE();
        const char *name = name_of(descriptor, path, lane->name);
        uint32_t file = name ? texts_add_if_room(name) : 0;
        SIGNAL_FENCE();
        if (uses == lane->name_uses)
            return file || !name ? file : texts_add("<other files>");
    }
}

uint32_t files_named(int folder, const char *path)
{
    return intern(name_of_path, folder, path);
}

uint32_t files_behind(int descriptor)
{
    uint32_t file = files && (unsigned)descriptor < MOST_DESCRIPTORS
                        ? __atomic_load_n(&files[descriptor], __ATOMIC_RELAXED)
                        : 0;
    if (!file) {
        file = intern(name_of_descriptor, descriptor, NULL);
        files_set(descriptor, file);
    }
    return file;
}

// Relies on system calls answering a bad pointer, length or descriptor with an error, and never with a crash.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT" -Wno-nonnull
// run: "$OUT"
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "guest.h"

#define REFUSED(call, error) check((call) == -1 && errno == (error), #call " did not give " #error)

enum { PAGE = 4096 };
static int file;

static void try_path(const char *path)
{
    struct stat info;
    REFUSED(open(path, O_RDONLY), EFAULT);
    REFUSED(openat(AT_FDCWD, path, O_WRONLY | O_CREAT, 0600), EFAULT);
    REFUSED(stat(path, &info), EFAULT);
    REFUSED(lstat(path, &info), EFAULT);
    REFUSED(access(path, R_OK), EFAULT);
    REFUSED(execv(path, (char *[]){"x", NULL}), EFAULT);
    check(!fopen(path, "r") && errno == EFAULT, "fopen did not give EFAULT");
}

static void try_buffer(void *bad)
{
    REFUSED(write(file, bad, 1), EFAULT);
    REFUSED(pread(file, bad, 1, 0), EFAULT);
    REFUSED(writev(file, bad, 1), EFAULT);
    REFUSED(stat("/", bad), EFAULT);
    REFUSED(poll(bad, 1, 0), EFAULT);
    REFUSED(nanosleep(bad, NULL), EFAULT);
    REFUSED(sigaltstack(bad, NULL), EFAULT);
    REFUSED(sigaltstack(NULL, bad), EFAULT);
    REFUSED(execve("/bin/true", (char *[]){"x", NULL}, bad), EFAULT);
}

int main(void)
{
    char *area = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *edge = area + 2 * PAGE;
    file = open("data", O_RDWR | O_CREAT, 0600);
    check(area != MAP_FAILED && !mprotect(edge, PAGE, PROT_NONE) && write(file, "x", 1) == 1,
          "setup failed");
    memset(area, 'a', 2 * PAGE);
    for (int round = 0; round < 20; round++) {
        try_path(NULL);
        try_path(edge);
        try_path(edge - 10); // Runs into the protected page before it ends.
        try_buffer(edge);
        REFUSED(open(area, O_RDONLY), ENAMETOOLONG);
        REFUSED(write(-1, area, 1), EBADF);
        REFUSED(read(0x7fffffff, area, 1), EBADF);
        REFUSED(close(-5), EBADF);
        REFUSED(dup2(file, 0x7fffffff), EBADF);
        burn(20);
    }
    puts("ok");
}

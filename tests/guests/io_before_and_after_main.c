// Relies on I/O, sleeps, threads and fork working before any library's constructor has run, and after every destructor.
// build: cc -O2 -g -Wall -Wextra -pthread -DLIBRARY -shared -fPIC "$SRC" -o "$OUT.so" && cc -O2 -g -Wall -Wextra -pthread "$SRC" "$OUT.so" -o "$OUT"
// run: "$OUT"
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

extern int rounds;
void *use_files(void *arg);
void use_everything(void);

#ifdef LIBRARY
int rounds;

void *use_files(void *arg)
{
    struct stat info;
    int fd = open("/dev/null", O_WRONLY);
    FILE *file = fopen("/dev/zero", "r");
    check(write(fd, "x", 1) == 1 && !close(fd) && !stat("/", &info), "a system call failed");
    check(file && fgetc(file) == 0 && !fclose(file) && !usleep(100), "stdio or a sleep failed");
    return arg;
}

__attribute__((constructor, destructor)) void use_everything(void)
{
    pthread_t thread;
    int status;
    check(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = SIG_IGN, .sa_flags = SA_ONSTACK},
                     NULL),
          "sigaction failed");
    check(!pthread_create(&thread, NULL, use_files, NULL) && !pthread_join(thread, NULL),
          "a thread failed");
    if (fork() == 0)
        _exit(use_files(NULL) ? 1 : 7);
    check(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 7, "a child failed");
    burn(50);
    rounds++;
}
#else
static void before_libraries(void)
{
    use_files(NULL);
}
__attribute__((section(".preinit_array"),
               used)) static void (*const earliest)(void) = before_libraries;

// exit flushes streams last of all.
static ssize_t after_destructors(void *cookie, const char *bytes, size_t size)
{
    use_files(cookie);
    return rounds == 3 ? write(1, bytes, size) : 0;
}

int main(void)
{
    FILE *last = fopencookie(NULL, "w", (cookie_io_functions_t){.write = after_destructors});
    check(last && rounds == 1 && !atexit(use_everything), "setup failed");
    burn(250);
    fputs("ok\n", last);
}
#endif

// Relies on AddressSanitizer, which wants to be the first library and wraps the same functions, starting, staying quiet and still catching an overflow.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT" -fsanitize=address
// run: "$OUT"
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

static void *write_block(void *length)
{
    char *volatile block = calloc(1, 8);
    int fd = open("/dev/null", O_WRONLY);
    check(write(fd, block, (size_t)length) > 0 && !close(fd), "write failed");
    free(block);
    return NULL;
}

static void *worker(void *arg)
{
    burn(30);
    write_block((void *)8);
    return arg;
}

int main(void)
{
    int status;
    if (fork() == 0) {
        close(2);
        write_block((void *)9);
        _exit(0);
    }
    check(wait(&status) > 0 && status != 0, "an overflow in a call to write was not caught");
    for (int round = 0; round < 6; round++) {
        pthread_t thread;
        check(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, NULL),
              "a thread failed");
        worker(NULL);
    }
    puts("ok");
}

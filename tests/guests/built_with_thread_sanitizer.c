// Relies on a sanitizer in the executable being set up before anything calls one of its wrappers.
// build: cc -O2 -g -Wall -Wextra -pthread -fsanitize=thread -static-libtsan "$SRC" -o "$OUT"
// run: setarch -R "$OUT"
#include <pthread.h>

#include "guest.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int count;

static void *work(void *arg)
{
    for (int i = 0; i < 20000; i++) {
        pthread_mutex_lock(&lock);
        count++;
        pthread_mutex_unlock(&lock);
    }
    burn(200);
    return arg;
}

int main(void)
{
    pthread_t thread;
    check(!pthread_create(&thread, NULL, work, NULL), "pthread_create failed");
    work(NULL);
    check(!pthread_join(thread, NULL) && count == 40000, "the count is wrong");
    puts("ok");
}

// Takes locks that nobody else wants, for 0.4 s of CPU time.
#include <pthread.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void *take_locks(void *unused)
{
    while (clock() < 0.4 * CLOCKS_PER_SEC)
        for (int i = 0; i < 100000; i++) {
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
            pthread_rwlock_wrlock(&rwlock);
            pthread_rwlock_unlock(&rwlock);
        }
    return unused;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, take_locks, NULL) || pthread_join(thread, NULL);
}

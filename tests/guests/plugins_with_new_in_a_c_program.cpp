// Relies on a C program's C++ plugins, local or deeply bound, each getting its own new and sharing blocks with the program.
// build: c++ -std=c++17 -O2 -g -Wall -Wextra -pthread -fno-builtin -DLIBRARY -shared -fPIC "$SRC" -o plain.so && c++ -std=c++17 -O2 -g -Wall -Wextra -pthread -fno-builtin -DLIBRARY -DOWN_NEW -shared -fPIC "$SRC" -o own.so && cc -O2 -g -Wall -Wextra -pthread -fno-builtin -D_GNU_SOURCE -xc "$SRC" -o "$OUT" -ldl
// run: "$OUT"
#include "guest.h"

#ifdef LIBRARY
#include <new>

static int own_calls;

#ifdef OWN_NEW
void *operator new(size_t size)
{
    own_calls++;
    void *block = malloc(size);
    return block ? block : throw std::bad_alloc();
}
void operator delete(void *block) noexcept
{
    own_calls++;
    free(block);
}
void operator delete(void *block, size_t) noexcept
{
    own_calls++;
    free(block);
}
#endif

// Swaps the program's block for one of its own, and says how often its own operators were called.
extern "C" int exchange(void **block)
{
    free(*block);
    *block = malloc(40);
    own_calls = 0;
    int *volatile number = new int;
    delete number;
    int calls = own_calls;
    try {
        volatile size_t too_much = size_t(1) << 60;
        *block = ::operator new(too_much);
    } catch (const std::bad_alloc &) {
        return calls;
    }
    return -1;
}
#else
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

static void use(const char *path, int flags, int own_calls)
{
    void *plugin = dlopen(path, flags);
    check(plugin != NULL, "no plugin");
    int (*exchange)(void **) = (int (*)(void **))dlsym(plugin, "exchange");
    for (int i = 0; i < 20; i++) {
        void *block = malloc(40);
        check(exchange(&block) == own_calls, "a plugin got another's operator new");
        free(block);
    }
    dlclose(plugin);
}

int main(void)
{
    const int ways[] = {RTLD_NOW, RTLD_LAZY, RTLD_NOW | RTLD_DEEPBIND, RTLD_LAZY | RTLD_DEEPBIND};
    // The C++ library stays once it is loaded, so each way has a process of its own.
    for (int trial = 0; trial < 8; trial++) {
        int status;
        if (fork() == 0) {
            if (trial % 2)
                use("./plain.so", ways[trial / 2], 0);
            use("./own.so", ways[trial / 2], 2);
            exit(0);
        }
        check(wait(&status) > 0 && status == 0, "a process with a plugin failed");
    }
    burn(60);
    puts("ok");
}
#endif

// Relies on all forms of new and delete reaching the two that it replaces, whether those are in the program or in a library.
// build: c++ -std=c++17 -O2 -g -Wall -Wextra -pthread -fno-builtin -Wno-sized-deallocation -DLIBRARY -fPIC -c "$SRC" -o own.o && c++ -shared own.o -o "$OUT.so" && c++ -std=c++17 -O2 -g -Wall -Wextra -pthread -fno-builtin -c "$SRC" -o main.o && c++ main.o own.o -o "$OUT" && c++ main.o "$OUT.so" -o "$OUT.2"
// run: sh -c '[ "$("$OUT")" = ok ] && "$OUT.2"'
#include <new>
#include <stdexcept>

#include "guest.h"

extern int live_blocks;

#ifdef LIBRARY
enum { HEADER = 16, TAG = 0x7a };
int live_blocks;

void *operator new(size_t size)
{
    char *base = static_cast<char *>(malloc(HEADER + size));
    *base = TAG;
    live_blocks++;
    return base + HEADER;
}

void operator delete(void *block) noexcept
{
    char *base = static_cast<char *>(block) - HEADER;
    check(*base == TAG, "delete was given another allocator's block");
    live_blocks--;
    free(base);
}
#else
struct Counted {
    ~Counted()
    {
        spin();
    }
};

int main()
{
    int before = live_blocks;
    {
        int *volatile one = new int, *volatile many = new int[9];
        int *volatile quiet = new (std::nothrow) int, *volatile quiet_many =
                                                          new (std::nothrow) int[9];
        Counted *volatile sized = new Counted[2];
        std::runtime_error within_the_standard_library("a message");
        check(live_blocks == before + 6, "a form of new bypassed the program's");
        delete one;
        delete[] many;
        ::operator delete(quiet, std::nothrow);
        ::operator delete[](quiet_many, std::nothrow);
        delete[] sized;
    }
    check(live_blocks == before, "a form of delete bypassed the program's");
    burn(40);
    puts("ok");
}
#endif
